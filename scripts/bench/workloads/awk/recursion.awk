# input: words
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) }
BEGIN { print fibonacci(31) }
