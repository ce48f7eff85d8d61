// Runs a compiled program on AArch64 Linux with no C library, and writes its results to standard
// output. other_machines.cc defines the symbols that are not defined here.

.data
.balign 8
runtime: .quad parallel_for, 0, cancelled
cancelled: .byte 0

.text
.globl _start, memcpy, memmove, memset
_start:
  ldr x0, =arguments
  ldr x1, =results
  ldr x2, =workspace
  ldr x3, =runtime
  bl run_program
  cbnz w0, 1f
  mov x0, #1
  ldr x1, =output
  ldr x2, =output_end
  sub x2, x2, x1
  mov x8, #64  // write
  svc #0
  mov x0, #0
1:
  mov x8, #93  // exit
  svc #0

// (runtime, task, captures, count). The last task goes first, since any order must do.
parallel_for:
  stp x19, x20, [sp, #-32]!
  stp x21, x30, [sp, #16]
  mov x19, x1
  mov x20, x2
  mov x21, x3
1:
  subs x21, x21, #1
  b.lt 2f
  mov x0, x20
  mov x1, x21
  mov x2, #0
  blr x19
  b 1b
2:
  ldp x21, x30, [sp, #16]
  ldp x19, x20, [sp], #32
  ret

// Copies upwards if the target is below the source, and else downwards.
memcpy:
memmove:
  cbz x2, 3f
  cmp x0, x1
  b.hi 2f
  mov x3, #0
1:
  ldrb w4, [x1, x3]
  strb w4, [x0, x3]
  add x3, x3, #1
  cmp x3, x2
  b.lo 1b
  ret
2:
  subs x2, x2, #1
  ldrb w4, [x1, x2]
  strb w4, [x0, x2]
  b.ne 2b
3:
  ret

memset:
  cbz x2, 2f
1:
  subs x2, x2, #1
  strb w1, [x0, x2]
  b.ne 1b
2:
  ret
