# input: table
BEGIN { FS = ","; OFS = "\t" }
{ $4 = $4 * 3; print }
