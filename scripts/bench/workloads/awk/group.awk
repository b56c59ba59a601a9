# input: log
{ split($3, address, "."); hits[address[2], $4]++ }
END { for (key in hits) if (hits[key] > most) most = hits[key]; print most }
