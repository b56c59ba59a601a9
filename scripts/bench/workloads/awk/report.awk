# input: table
BEGIN { FS = "," }
{ printf "%-20s %8d %10.3f\n", $2, $1, $4 * 100 }
