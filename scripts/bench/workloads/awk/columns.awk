# input: log
{ print $1, $3 }
