# input: words
BEGIN {
    for (i = 2; i <= 1000000; i++)
        if (!(i in composite)) {
            primes++
            for (j = 2 * i; j <= 1000000; j += i) composite[j] = 1
        }
    print primes
}
