# Runs a compiled program on a bare x86-64 machine in Bochs, and stops in the debugger with the
# results' address in rsi and a size that covers them in rdx. other_machines.cc defines the symbols
# that are not defined here.
.intel_syntax noprefix

.set ROM, 0xF0000
.set PAGE_TABLES, 0x1000
.set IMAGE, 0x100000
.set MEMORY_END, 0x4000000

# The firmware: from reset to 64-bit mode, with each address mapped to itself.
.section .rom, ""
.code16
rom:
  lgdt cs:[DESCRIPTORS]
  mov eax, 1  # protection
  mov cr0, eax
  .byte 0x66, 0xEA  # a far jump
  .long ROM + protected - rom
  .word 8
.code32
protected:
  mov ax, 16
  mov ds, ax
  mov ss, ax
  # Bochs loads the image in one piece, but hands out its memory in the order of first use.
  mov edi, IMAGE
1:
  mov eax, [edi]
  add edi, 0x1000
  cmp edi, MEMORY_END
  jb 1b
  mov dword ptr [PAGE_TABLES], PAGE_TABLES + 0x1003
  mov dword ptr [PAGE_TABLES + 0x1000], 0x83  # one page of 1 GiB
  mov eax, PAGE_TABLES
  mov cr3, eax
  mov eax, 0x40620  # XSAVE, SSE and long page entries
  mov cr4, eax
  mov ecx, 0xC0000080
  rdmsr
  or eax, 0x100  # long mode
  wrmsr
  mov eax, 0x80000003  # paging
  mov cr0, eax
  .byte 0xEA
  .long IMAGE
  .word 24
segments: .quad 0, 0x00CF9B000000FFFF, 0x00CF93000000FFFF, 0x00AF9B000000FFFF
.set DESCRIPTORS, 0xFFE0
.org DESCRIPTORS
  .word 31
  .long ROM + segments - rom
.org 0xFFF0
  .byte 0xEA  # a far jump to the start
  .word 0, ROM >> 4
.org 0x10000

.code64
.section .boot, "ax"
.globl _start, memcpy, memmove, memset
_start:
  mov esp, MEMORY_END
  xor ecx, ecx
  xor edx, edx
  mov eax, 0xE7  # the vector and mask registers
  xsetbv
  lea rdi, [rip + arguments]
  lea rsi, [rip + results]
  lea rdx, [rip + workspace]
  lea rcx, [rip + runtime]
  call run_program
  test eax, eax
  jz 1f
  ud2
1:
  lea rsi, [rip + output]
  lea rdx, [rip + output_end + 1]  # Bochs writes no file for no bytes
  sub rdx, rsi
  xchg bx, bx  # Bochs's breakpoint
  ud2

# (runtime, task, captures, count). The last task goes first, since any order must do.
parallel_for:
  push rbx
  push r12
  push r13
  mov r12, rsi
  mov r13, rdx
  mov rbx, rcx
1:
  sub rbx, 1
  jl 2f
  mov rdi, r13
  mov rsi, rbx
  xor edx, edx
  call r12
  jmp 1b
2:
  pop r13
  pop r12
  pop rbx
  ret

# Copies upwards if the target is below the source, and else downwards.
memcpy:
memmove:
  mov rax, rdi
  mov rcx, rdx
  cmp rdi, rsi
  jbe 1f
  lea rdi, [rdi + rcx - 1]
  lea rsi, [rsi + rcx - 1]
  std
1:
  rep movsb
  cld
  ret

memset:
  mov r8, rdi
  mov eax, esi
  mov rcx, rdx
  rep stosb
  mov rax, r8
  ret

.data
.balign 8
runtime: .quad parallel_for, 0, cancelled
cancelled: .byte 0
