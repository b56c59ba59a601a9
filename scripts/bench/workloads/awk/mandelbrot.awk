# input: words
BEGIN {
    for (row = 0; row < 300; row++)
        for (column = 0; column < 300; column++) {
            x = y = 0
            for (n = 0; n < 100 && x * x + y * y < 4; n++) {
                next_x = x * x - y * y + column / 100 - 2
                y = 2 * x * y + row / 150 - 1
                x = next_x
            }
            steps += n
        }
    print steps
}
