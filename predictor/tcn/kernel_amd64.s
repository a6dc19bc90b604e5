#include "textflag.h"

// A strip is six rows by two vectors, held in twelve accumulators: a whole tile in AVX-512, half of
// one in AVX2. Registers: DI y and R8 its stride; SI x, R10 its fourth row and R9 its stride;
// DX weights; BX biases; CX depth.

#define BIAS(size, a, b) \
	VMOVUPS (BX), a; \
	VMOVUPS size(BX), b

#define ROW(input, scratch, left, right, a, b) \
	VBROADCASTSS input, scratch; \
	VFMADD231PS  left, scratch, a; \
	VFMADD231PS  right, scratch, b

#define STORE(size, floor, a, b) \
	VMAXPS  floor, a, a; \
	VMAXPS  floor, b, b; \
	VMOVUPS a, (DI); \
	VMOVUPS b, size(DI); \
	LEAQ    (DI)(R8*4), DI

#define STRIP(size, a0, b0, a1, b1, a2, b2, a3, b3, a4, b4, a5, b5, left, right, scratch, floor) \
	SHLQ    $2, R9; \
	LEAQ    (SI)(R9*2), R10; \
	ADDQ    R9, R10; \
	BIAS(size, a0, b0); BIAS(size, a1, b1); BIAS(size, a2, b2); \
	BIAS(size, a3, b3); BIAS(size, a4, b4); BIAS(size, a5, b5); \
	PCALIGN $32; \
next: \
	VMOVUPS (DX), left; \
	VMOVUPS size(DX), right; \
	ROW((SI), scratch, left, right, a0, b0); \
	ROW((SI)(R9*1), scratch, left, right, a1, b1); \
	ROW((SI)(R9*2), scratch, left, right, a2, b2); \
	ROW((R10), scratch, left, right, a3, b3); \
	ROW((R10)(R9*1), scratch, left, right, a4, b4); \
	ROW((R10)(R9*2), scratch, left, right, a5, b5); \
	ADDQ    $128, DX; \
	ADDQ    $4, SI; \
	ADDQ    $4, R10; \
	DECQ    CX; \
	JNZ     next; \
	STORE(size, floor, a0, b0); STORE(size, floor, a1, b1); STORE(size, floor, a2, b2); \
	STORE(size, floor, a3, b3); STORE(size, floor, a4, b4); STORE(size, floor, a5, b5)

TEXT ·tileAVX512(SB), NOSPLIT, $0-124
	MOVQ         y_base+0(FP), DI
	MOVQ         x_base+24(FP), SI
	MOVQ         weights_base+48(FP), DX
	MOVQ         biases_base+72(FP), BX
	MOVQ         yStride+96(FP), R8
	MOVQ         xStride+104(FP), R9
	MOVQ         depth+112(FP), CX
	VBROADCASTSS floor+120(FP), Z15
	STRIP(64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10, Z11, Z12, Z13, Z14, Z15)
	VZEROUPPER
	RET

TEXT ·tileAVX2(SB), NOSPLIT, $0-124
	VBROADCASTSS floor+120(FP), Y15
	XORQ         AX, AX             // the half's offset in bytes

half:
	MOVQ y_base+0(FP), DI
	MOVQ x_base+24(FP), SI
	MOVQ weights_base+48(FP), DX
	MOVQ biases_base+72(FP), BX
	MOVQ yStride+96(FP), R8
	MOVQ xStride+104(FP), R9
	MOVQ depth+112(FP), CX
	ADDQ AX, DI
	ADDQ AX, DX
	ADDQ AX, BX
	STRIP(32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10, Y11, Y12, Y13, Y14, Y15)
	XORQ $64, AX
	JNZ  half
	VZEROUPPER
	RET

TEXT ·addAVX2(SB), NOSPLIT, $0-76
	MOVQ         sum_base+0(FP), DI
	MOVQ         sum_len+8(FP), CX
	MOVQ         a_base+24(FP), SI
	MOVQ         b_base+48(FP), DX
	VBROADCASTSS floor+72(FP), Y1
	XORQ         AX, AX

next:
	VMOVUPS (SI)(AX*4), Y0
	VADDPS  (DX)(AX*4), Y0, Y0
	VMAXPS  Y1, Y0, Y0
	VMOVUPS Y0, (DI)(AX*4)
	ADDQ    $8, AX
	CMPQ    AX, CX
	JLT     next
	VZEROUPPER
	RET
