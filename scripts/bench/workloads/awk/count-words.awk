# input: prose
{ for (i = 1; i <= NF; i++) count[tolower($i)]++ }
END { for (word in count) if (count[word] > 100) common++; print common }
