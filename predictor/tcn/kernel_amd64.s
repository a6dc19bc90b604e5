#include "go_asm.h"
#include "textflag.h"

#define SPREAD(constant, half, vector) \
	MOVL         $(constant), AX; \
	VMOVD        AX, half; \
	VPBROADCASTD half, vector

#define ROUND(vector) \
	VMULPS    Y5, vector, vector; \
	VCVTPS2DQ vector, vector

// Packing works within each half of a vector, so the quarters are then put back in order.
#define PACK(first, second, offset) \
	VPACKSSDW second, first, first; \
	VPERMQ    $0xd8, first, first; \
	VMOVDQU   first, offset(DI)

TEXT ·quantiseAVX2(SB), NOSPLIT, $0-48
	MOVQ blocks_base+0(FP), DI
	MOVQ blocks_len+8(FP), CX
	MOVQ values_base+24(FP), SI
	SPREAD(const_exponentBits, X8, Y8)
	SPREAD(const_leastExponent, X9, Y9)
	SPREAD((const_valueBits-1)<<23, X10, Y10)
	SPREAD(254<<23, X11, Y11)

next:
	VMOVUPS    (SI), Y0
	VMOVUPS    32(SI), Y1
	VMOVUPS    64(SI), Y2
	VMOVUPS    96(SI), Y3
	VPAND      Y8, Y0, Y4
	VPAND      Y8, Y1, Y5
	VPAND      Y8, Y2, Y6
	VPAND      Y8, Y3, Y7
	VPMAXUD    Y5, Y4, Y4
	VPMAXUD    Y7, Y6, Y6
	VPMAXUD    Y9, Y4, Y4
	VPMAXUD    Y6, Y4, Y4
	VPERM2I128 $1, Y4, Y4, Y5
	VPMAXUD    Y5, Y4, Y4
	VPSHUFD    $0x4e, Y4, Y5
	VPMAXUD    Y5, Y4, Y4
	VPSHUFD    $0xb1, Y4, Y5
	VPMAXUD    Y5, Y4, Y4

	// Y4 becomes the scale, and Y5 its inverse.
	VPSUBD Y10, Y4, Y4
	VPSUBD Y4, Y11, Y5
	VMOVD  X4, block_scale(DI)
	ROUND(Y0); ROUND(Y1); ROUND(Y2); ROUND(Y3)
	PACK(Y0, Y1, 0)
	PACK(Y2, Y3, 32)
	ADDQ   $128, SI
	ADDQ   $block__size, DI
	DECQ   CX
	JNZ    next
	VZEROUPPER
	RET

// A strip is six rows by two vectors: a whole tile in AVX-512, half of one in AVX2. Twelve registers hold one block's whole sums.
// AX is the tile; DX the weights; SI the tap, and BX how many are left; DI what is to be fetched ahead; R8 to R13 the
// rows' blocks, and CX how many are left.

#define BEGIN_STRIP \
	MOVQ tile_weights(AX), DX; \
	MOVQ tile_taps(AX), SI; \
	MOVQ (tile_taps+8)(AX), BX; \
	MOVQ tile_ahead(AX), DI

#define FETCH(row) \
	MOVQ       (8*row)(DI), R8; \
	PREFETCHT1 (R8)(R9*1); \
	PREFETCHT1 (block__size-1)(R8)(R9*1)

#define BEGIN_TAP \
	MOVQ tile_aheadEach(AX), CX; \
	MOVQ tile_aheadOffset(AX), R9; \
fetch: \
	SUBQ $1, CX; \
	JLT  fetched; \
	FETCH(0); FETCH(1); FETCH(2); FETCH(3); FETCH(4); FETCH(5); \
	ADDQ $48, DI; \
	JMP  fetch; \
fetched: \
	MOVQ (SI), R8; MOVQ 8(SI), R9; MOVQ 16(SI), R10; MOVQ 24(SI), R11; MOVQ 32(SI), R12; MOVQ 40(SI), R13; \
	MOVQ tile_blocks(AX), CX

#define END_BLOCK \
	ADDQ $block__size, R8; ADDQ $block__size, R9; ADDQ $block__size, R10; \
	ADDQ $block__size, R11; ADDQ $block__size, R12; ADDQ $block__size, R13; \
	DECQ CX; \
	JNZ  block; \
	ADDQ $48, SI; \
	DECQ BX; \
	JNZ  tap

// STORE takes the scales, the biases and the floor from the vectors 0 to 4, and the row's address from DI.
#define STORE(size, a, b, v0, v1, v2, v3, v4) \
	VFMADD213PS v2, v0, a; \
	VFMADD213PS v3, v1, b; \
	VMAXPS      v4, a, a; \
	VMAXPS      v4, b, b; \
	VMOVUPS     a, (DI); \
	VMOVUPS     b, size(DI); \
	LEAQ        (DI)(R8*4), DI

// R15 is the strip's offset in a row, in bytes.
#define BEGIN_STORE(size, v0, v1, v2, v3, v4) \
	MOVQ         tile_scales(AX), CX; \
	VMOVUPS      (CX)(R15*1), v0; \
	VMOVUPS      size(CX)(R15*1), v1; \
	MOVQ         tile_biases(AX), CX; \
	VMOVUPS      (CX)(R15*1), v2; \
	VMOVUPS      size(CX)(R15*1), v3; \
	VBROADCASTSS tile_floor(AX), v4; \
	MOVQ         tile_y(AX), DI; \
	ADDQ         R15, DI; \
	MOVQ         tile_yStride(AX), R8

#define ROW512(multiply, pair, row, a, b) \
	VPBROADCASTD (4*pair)(row), Z14; \
	multiply     Z12, Z14, a; \
	multiply     Z13, Z14, b

#define PAIR512(multiply, pair) \
	VMOVDQU64 (128*pair)(DX), Z12; \
	VMOVDQU64 (128*pair+64)(DX), Z13; \
	ROW512(multiply, pair, R8, Z0, Z1); ROW512(multiply, pair, R9, Z2, Z3); ROW512(multiply, pair, R10, Z4, Z5); \
	ROW512(multiply, pair, R11, Z6, Z7); ROW512(multiply, pair, R12, Z8, Z9); ROW512(multiply, pair, R13, Z10, Z11)

#define PAIRS512(a, b, c, d, e) \
	PAIR512(VPDPWSSD, a); PAIR512(VPDPWSSD, b); PAIR512(VPDPWSSD, c); PAIR512(VPDPWSSD, d); PAIR512(VPDPWSSD, e)

#define SCALE512(row, a, b, sumA, sumB) \
	VBROADCASTSS block_scale(row), Z14; \
	VCVTDQ2PS    a, a; \
	VCVTDQ2PS    b, b; \
	VFMADD231PS  Z14, a, sumA; \
	VFMADD231PS  Z14, b, sumB

#define CLEAR512(a, b, c, d) VPXORD a, a, a; VPXORD b, b, b; VPXORD c, c, c; VPXORD d, d, d
#define STORE512(a, b) STORE(64, a, b, Z0, Z1, Z2, Z3, Z4)

// The sums of the blocks so far are in Z16 to Z27.
TEXT ·tileAVX512(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), AX
	XORQ R15, R15
	BEGIN_STRIP
	CLEAR512(Z16, Z17, Z18, Z19); CLEAR512(Z20, Z21, Z22, Z23); CLEAR512(Z24, Z25, Z26, Z27)

tap:
	BEGIN_TAP

block:
	PAIR512(VPMADDWD, 0)
	PAIRS512(1, 2, 3, 4, 5); PAIRS512(6, 7, 8, 9, 10); PAIRS512(11, 12, 13, 14, 15)
	SCALE512(R8, Z0, Z1, Z16, Z17); SCALE512(R9, Z2, Z3, Z18, Z19); SCALE512(R10, Z4, Z5, Z20, Z21)
	SCALE512(R11, Z6, Z7, Z22, Z23); SCALE512(R12, Z8, Z9, Z24, Z25); SCALE512(R13, Z10, Z11, Z26, Z27)
	ADDQ $2048, DX
	END_BLOCK
	BEGIN_STORE(64, Z0, Z1, Z2, Z3, Z4)
	STORE512(Z16, Z17); STORE512(Z18, Z19); STORE512(Z20, Z21)
	STORE512(Z22, Z23); STORE512(Z24, Z25); STORE512(Z26, Z27)
	VZEROUPPER
	RET

// R14 is the pair's offset in a block, in bytes.
#define ROW256(row, a, b) \
	VPBROADCASTD (row)(R14*1), Y14; \
	VPMADDWD     Y12, Y14, Y15; \
	VPMADDWD     Y13, Y14, Y14; \
	VPADDD       Y15, a, a; \
	VPADDD       Y14, b, b

#define SCALE256(number, row, a, b) \
	VBROADCASTSS block_scale(row), Y14; \
	VCVTDQ2PS    a, a; \
	VCVTDQ2PS    b, b; \
	VFMADD213PS  (64*number)(SP), Y14, a; \
	VFMADD213PS  (64*number+32)(SP), Y14, b; \
	VMOVUPS      a, (64*number)(SP); \
	VMOVUPS      b, (64*number+32)(SP)

#define CLEAR256(a, b, c, d) VPXOR a, a, a; VPXOR b, b, b; VPXOR c, c, c; VPXOR d, d, d

#define STORE256(number) \
	VMOVUPS (64*number)(SP), Y5; \
	VMOVUPS (64*number+32)(SP), Y6; \
	STORE(32, Y5, Y6, Y0, Y1, Y2, Y3, Y4)

// No registers are left for the sums of the blocks so far, so those are on the stack.
TEXT ·tileAVX2(SB), NOSPLIT, $384-8
	MOVQ t+0(FP), AX
	XORQ R15, R15

half:
	BEGIN_STRIP
	ADDQ  R15, DX
	VPXOR Y0, Y0, Y0
	MOVQ  $352, CX

clear:
	VMOVUPS Y0, (SP)(CX*1)
	SUBQ    $32, CX
	JGE     clear

tap:
	BEGIN_TAP

block:
	CLEAR256(Y0, Y1, Y2, Y3); CLEAR256(Y4, Y5, Y6, Y7); CLEAR256(Y8, Y9, Y10, Y11)
	XORQ R14, R14

pair:
	VMOVDQU (DX), Y12
	VMOVDQU 32(DX), Y13
	ROW256(R8, Y0, Y1); ROW256(R9, Y2, Y3); ROW256(R10, Y4, Y5)
	ROW256(R11, Y6, Y7); ROW256(R12, Y8, Y9); ROW256(R13, Y10, Y11)
	ADDQ    $128, DX
	ADDQ    $4, R14
	CMPQ    R14, $64
	JLT     pair
	SCALE256(0, R8, Y0, Y1); SCALE256(1, R9, Y2, Y3); SCALE256(2, R10, Y4, Y5)
	SCALE256(3, R11, Y6, Y7); SCALE256(4, R12, Y8, Y9); SCALE256(5, R13, Y10, Y11)
	END_BLOCK
	BEGIN_STORE(32, Y0, Y1, Y2, Y3, Y4)
	STORE256(0); STORE256(1); STORE256(2); STORE256(3); STORE256(4); STORE256(5)
	XORQ    $64, R15
	JNZ     half
	VZEROUPPER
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
