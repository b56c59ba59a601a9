// The loader for aarch64, as a whole ELF file. mod.rs says what it does.
        .set BASE, 0x400000
        .set BUFFER, 65536

file:   .byte 0x7f, 'E', 'L', 'F', 2, 1, 1, 0   // 64 bits, little-endian, version 1
        .quad 0
        .short 2, 183                           // ET_EXEC, EM_AARCH64
        .long 1
        .quad BASE + start - file, segment - file, 0
        .long 0
        .short segment - file, start - segment, 1, 0, 0, 0

segment:
        .long 1, 5                              // PT_LOAD, readable and executable
        .quad 0, BASE, BASE, end - file, end - file, 0x10000

start:  mov x19, sp                             // argc, the arguments, 0, the environment
        sub sp, sp, BUFFER

        ldr x1, [x19, 16]                       // x20 = SIZE
        mov x20, 0
        mov x2, 10
digit:  ldrb w0, [x1], 1
        subs x0, x0, '0'
        b.mi create
        madd x20, x20, x2, x0
        b digit

create: mov x8, 56                              // x21 = openat(AT_FDCWD, PATH, O_WRONLY | O_CREAT, 0755)
        mov x0, -100
        ldr x1, [x19, 24]
        mov x2, 0x41
        mov x3, 0755
        svc 0
        mov x21, x0
        tbnz x0, 63, fail
        mov x0, 0                               // with no SIZE, that is all
        cbz x20, exit

copy:   mov x2, BUFFER                          // read(0, buffer, min(BUFFER, x20))
        cmp x20, x2
        csel x2, x20, x2, lo
        mov x8, 63
        mov x0, 0
        mov x1, sp
        svc 0
        cmp x0, 0
        b.le fail
        sub x20, x20, x0
        mov x2, x0                              // write(x21, buffer, count), short only on a full disk
        mov x8, 64
        mov x0, x21
        svc 0
        cmp x0, x2
        b.ne fail
        cbnz x20, copy

        mov x8, 57                              // close(x21)
        mov x0, x21
        svc 0
        mov x8, 221                             // execve(PATH, the arguments from PATH on, the environment)
        add x1, x19, 24
        ldr x0, [x1]
        ldr x2, [x19]
        add x2, x19, x2, lsl 3
        add x2, x2, 16
        svc 0
        mov x0, 126
        b exit

fail:   mov x0, 125
exit:   mov x8, 93
        svc 0
end:
