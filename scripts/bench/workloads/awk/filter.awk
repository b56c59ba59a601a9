# input: log
/status=(404|50[0-9]) .*(alice|bob)/ { print NR ": " $3 }
