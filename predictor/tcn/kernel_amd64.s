#include "go_asm.h"
#include "textflag.h"

// A strip is six rows by two vectors, held in twelve accumulators: a whole tile in AVX-512, half of
// one in AVX2. Registers: AX the tile; R15 the strip's offset in bytes; DX weights; SI the tap, and BX how many
// are left; DI what is to be fetched ahead; R8 to R13 the rows' inputs, and CX the place in them.

#define BIAS(size, a, b) \
	VMOVUPS (CX)(R15*1), a; \
	VMOVUPS size(CX)(R15*1), b

#define FETCH(row) \
	MOVQ       (8*row)(DI), R8; \
	PREFETCHT1 (R8)(R9*1); \
	PREFETCHT1 64(R8)(R9*1)

// Each row's register points at its end, so that CX counts up to zero.
#define AIM(row, register) \
	MOVQ (8*row)(SI), register; \
	LEAQ (register)(CX*4), register

#define ROW(register, scratch, left, right, a, b) \
	VBROADCASTSS (register)(CX*4), scratch; \
	VFMADD231PS  left, scratch, a; \
	VFMADD231PS  right, scratch, b

#define STORE(size, floor, a, b) \
	VMAXPS  floor, a, a; \
	VMAXPS  floor, b, b; \
	VMOVUPS a, (DI); \
	VMOVUPS b, size(DI); \
	LEAQ    (DI)(R8*4), DI

#define STRIP(size, a0, b0, a1, b1, a2, b2, a3, b3, a4, b4, a5, b5, left, right, scratch, floor) \
	MOVQ    tile_biases(AX), CX; \
	BIAS(size, a0, b0); BIAS(size, a1, b1); BIAS(size, a2, b2); \
	BIAS(size, a3, b3); BIAS(size, a4, b4); BIAS(size, a5, b5); \
	MOVQ    tile_weights(AX), DX; \
	ADDQ    R15, DX; \
	MOVQ    tile_taps(AX), SI; \
	MOVQ    (tile_taps+8)(AX), BX; \
	MOVQ    tile_ahead(AX), DI; \
tap: \
	MOVQ    tile_aheadEach(AX), CX; \
	MOVQ    tile_aheadOffset(AX), R9; \
fetch: \
	SUBQ    $1, CX; \
	JLT     fetched; \
	FETCH(0); FETCH(1); FETCH(2); FETCH(3); FETCH(4); FETCH(5); \
	ADDQ    $48, DI; \
	JMP     fetch; \
fetched: \
	MOVQ    tile_inputs(AX), CX; \
	AIM(0, R8); AIM(1, R9); AIM(2, R10); AIM(3, R11); AIM(4, R12); AIM(5, R13); \
	NEGQ    CX; \
	PCALIGN $32; \
input: \
	VMOVUPS (DX), left; \
	VMOVUPS size(DX), right; \
	ROW(R8, scratch, left, right, a0, b0); \
	ROW(R9, scratch, left, right, a1, b1); \
	ROW(R10, scratch, left, right, a2, b2); \
	ROW(R11, scratch, left, right, a3, b3); \
	ROW(R12, scratch, left, right, a4, b4); \
	ROW(R13, scratch, left, right, a5, b5); \
	ADDQ    $128, DX; \
	INCQ    CX; \
	JNZ     input; \
	ADDQ    $48, SI; \
	DECQ    BX; \
	JNZ     tap; \
	MOVQ    tile_y(AX), DI; \
	ADDQ    R15, DI; \
	MOVQ    tile_yStride(AX), R8; \
	STORE(size, floor, a0, b0); STORE(size, floor, a1, b1); STORE(size, floor, a2, b2); \
	STORE(size, floor, a3, b3); STORE(size, floor, a4, b4); STORE(size, floor, a5, b5)

// KEEP follows the last strip, which leaves SI just past the last tap. It copies whole vectors, and then single values.
#define KEEP(size, vector) \
	MOVQ    tile_keep(AX), DI; \
	TESTQ   DI, DI; \
	JZ      kept; \
	MOVQ    $-48, BX; \
keepRow: \
	MOVQ    (SI)(BX*1), R8; \
	MOVQ    48(DI)(BX*1), R9; \
	MOVQ    tile_inputs(AX), CX; \
keepVector: \
	CMPQ    CX, $(size/4); \
	JLT     keepValue; \
	SUBQ    $(size/4), CX; \
	VMOVUPS (R8)(CX*4), vector; \
	VMOVUPS vector, (R9)(CX*4); \
	JMP     keepVector; \
keepValue: \
	SUBQ    $1, CX; \
	JLT     rowKept; \
	MOVL    (R8)(CX*4), DX; \
	MOVL    DX, (R9)(CX*4); \
	JMP     keepValue; \
rowKept: \
	ADDQ    $8, BX; \
	JNZ     keepRow; \
kept: \
	VZEROUPPER

TEXT ·tileAVX512(SB), NOSPLIT, $0-8
	MOVQ         t+0(FP), AX
	VBROADCASTSS tile_floor(AX), Z15
	XORQ         R15, R15
	STRIP(64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10, Z11, Z12, Z13, Z14, Z15)
	KEEP(64, Z12)
	RET

TEXT ·tileAVX2(SB), NOSPLIT, $0-8
	MOVQ         t+0(FP), AX
	VBROADCASTSS tile_floor(AX), Y15
	XORQ         R15, R15

half:
	STRIP(32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10, Y11, Y12, Y13, Y14, Y15)
	XORQ $64, R15
	JNZ  half
	KEEP(32, Y12)
	RET

#define ADD(size, vector, floor) \
	XORQ    AX, AX; \
next: \
	VMOVUPS (SI)(AX*4), vector; \
	VADDPS  (DX)(AX*4), vector, vector; \
	VMAXPS  floor, vector, vector; \
	VMOVUPS vector, (DI)(AX*4); \
	ADDQ    $(size/4), AX; \
	CMPQ    AX, CX; \
	JLT     next; \
	VZEROUPPER

TEXT ·addAVX512(SB), NOSPLIT, $0-76
	MOVQ         sum_base+0(FP), DI
	MOVQ         sum_len+8(FP), CX
	MOVQ         a_base+24(FP), SI
	MOVQ         b_base+48(FP), DX
	VBROADCASTSS floor+72(FP), Z1
	ADD(64, Z0, Z1)
	RET

TEXT ·addAVX2(SB), NOSPLIT, $0-76
	MOVQ         sum_base+0(FP), DI
	MOVQ         sum_len+8(FP), CX
	MOVQ         a_base+24(FP), SI
	MOVQ         b_base+48(FP), DX
	VBROADCASTSS floor+72(FP), Y1
	ADD(32, Y0, Y1)
	RET
