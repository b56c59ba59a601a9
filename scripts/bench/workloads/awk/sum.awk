# input: table
BEGIN { FS = "," }
$1 > 500000 { total += $4; rows++ }
END { printf "%d %.2f\n", rows, total }
