# The loader for x86_64, as a whole ELF file. mod.rs says what it does.
        .intel_syntax noprefix
        .set BASE, 0x400000
        .set BUFFER, 65536

file:   .byte 0x7f, 'E', 'L', 'F', 2, 1, 1, 0   # 64 bits, little-endian, version 1
        .quad 0
        .short 2, 62                            # ET_EXEC, EM_X86_64
        .long 1
        .quad BASE + start - file, segment - file, 0
        .long 0
        .short segment - file, start - segment, 1, 0, 0, 0

segment:
        .long 1, 5                              # PT_LOAD, readable and executable
        .quad 0, BASE, BASE, end - file, end - file, 0x10000

start:  mov rbx, rsp                            # argc, the arguments, 0, the environment
        sub rsp, BUFFER

        mov rsi, [rbx + 16]                     # r12 = SIZE
        xor r12d, r12d
digit:  movzx eax, byte ptr [rsi]
        sub eax, '0'
        js create
        imul r12, r12, 10
        add r12, rax
        inc rsi
        jmp digit

create: mov eax, 2                              # r13 = open(PATH, O_WRONLY | O_CREAT, 0755)
        mov rdi, [rbx + 24]
        mov esi, 0x41
        mov edx, 0755
        syscall
        mov r13, rax
        test rax, rax
        js fail
        xor edi, edi                            # with no SIZE, that is all
        test r12, r12
        jz exit

copy:   mov edx, BUFFER                         # read(0, buffer, min(BUFFER, r12))
        cmp r12, rdx
        cmovb rdx, r12
        xor eax, eax
        xor edi, edi
        mov rsi, rsp
        syscall
        test rax, rax
        jle fail
        sub r12, rax
        mov rdx, rax                            # write(r13, buffer, count), short only on a full disk
        mov eax, 1
        mov rdi, r13
        syscall
        cmp rax, rdx
        jne fail
        test r12, r12
        jnz copy

        mov eax, 3                              # close(r13)
        syscall
        mov eax, 59                             # execve(PATH, the arguments from PATH on, the environment)
        lea rsi, [rbx + 24]
        mov rdi, [rsi]
        mov rdx, [rbx]
        lea rdx, [rbx + 8 * rdx + 16]
        syscall
        mov edi, 126
        jmp exit

fail:   mov edi, 125
exit:   mov eax, 60
        syscall
end:
