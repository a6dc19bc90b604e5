#include "go_asm.h"
#include "textflag.h"

// Go's assembler lacks these instructions, so they are encoded here as in the Arm Architecture Reference Manual, section C7.2.
// Each takes register numbers, with the destination last, and gives four lanes of 32 bits. The narrowing ones give 16 bits.
#define ENCODE(code, m, n, d) WORD $(code | m<<16 | n<<5 | d)
#define SMLAL_LOW(m, n, d)    ENCODE(0x0e608000, m, n, d)
#define SMLAL_HIGH(m, n, d)   ENCODE(0x4e608000, m, n, d)
#define VECTOR_FADD(m, n, d)  ENCODE(0x4e20d400, m, n, d)
#define VECTOR_FMUL(m, n, d)  ENCODE(0x6e20dc00, m, n, d)
#define VECTOR_FMAX(m, n, d)  ENCODE(0x4e20f400, m, n, d)
#define TO_FLOAT(d)           ENCODE(0x4e21d800, 0, d, d)
#define TO_NEAREST(d)         ENCODE(0x4e21a800, 0, d, d)
#define MAX_OF_LANES(d)       ENCODE(0x6eb0a800, 0, d, d)
#define NARROW_LOW(n, d)      ENCODE(0x0e614800, 0, n, d)
#define NARROW_HIGH(n, d)     ENCODE(0x4e614800, 0, n, d)

#define EXPONENT(value) \
	VAND  V16.B16, value.B16, V9.B16; \
	VUMAX V9.S4, V8.S4, V8.S4

#define PACK(first, second, packed) \
	VECTOR_FMUL(9, first, first); TO_NEAREST(first); NARROW_LOW(first, packed); \
	VECTOR_FMUL(9, second, second); TO_NEAREST(second); NARROW_HIGH(second, packed)

TEXT ·quantiseNEON(SB), NOSPLIT, $0-48
	MOVD blocks_base+0(FP), R0
	MOVD blocks_len+8(FP), R1
	MOVD values_base+24(FP), R2
	MOVW $const_exponentBits, R3
	VDUP R3, V16.S4
	MOVW $const_leastExponent, R4
	MOVW $((const_valueBits-1)<<23), R5
	MOVW $(254<<23), R6

next:
	VLD1.P 64(R2), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P 64(R2), [V4.S4, V5.S4, V6.S4, V7.S4]
	VDUP   R4, V8.S4
	EXPONENT(V0); EXPONENT(V1); EXPONENT(V2); EXPONENT(V3)
	EXPONENT(V4); EXPONENT(V5); EXPONENT(V6); EXPONENT(V7)
	MAX_OF_LANES(8)

	// R3 becomes the scale, and V9 its inverse.
	VMOV V8.S[0], R3
	SUBW R5, R3
	MOVW R3, block_scale(R0)
	SUBW R3, R6, R3
	VDUP R3, V9.S4
	PACK(0, 1, 10); PACK(2, 3, 11); PACK(4, 5, 12); PACK(6, 7, 13)
	VST1 [V10.H8, V11.H8, V12.H8, V13.H8], (R0)
	ADD  $block__size, R0
	SUBS $1, R1
	BNE  next
	RET

#define CLEAR(a, b, c, d) VMOVI $0, a.B16; VMOVI $0, b.B16; VMOVI $0, c.B16; VMOVI $0, d.B16

// MULTIPLY adds the pair in V28 times 16 outputs' weights to eight registers. Each output has a lane for either input of the pair.
#define MULTIPLY(a, b, c, d, e, f, g, h) \
	VLD1.P 64(R3), [V24.H8, V25.H8, V26.H8, V27.H8]; \
	SMLAL_LOW(28, 24, a); SMLAL_HIGH(28, 24, b); SMLAL_LOW(28, 25, c); SMLAL_HIGH(28, 25, d); \
	SMLAL_LOW(28, 26, e); SMLAL_HIGH(28, 26, f); SMLAL_LOW(28, 27, g); SMLAL_HIGH(28, 27, h)

// SCALE joins each output's two lanes, and adds them times the scale in V28 to the sum.
#define SCALE(first, second, sum) \
	VADDP second.S4, first.S4, V24.S4; \
	TO_FLOAT(24); \
	VFMLA V28.S4, V24.S4, sum.S4

// STORE finishes 16 outputs, with the floor in V28.
#define STORE(a, b, c, d) \
	VLD1.P 64(R4), [V0.S4, V1.S4, V2.S4, V3.S4]; \
	VLD1.P 64(R5), [V4.S4, V5.S4, V6.S4, V7.S4]; \
	VFMLA  V0.S4, a.S4, V4.S4; VFMLA V1.S4, b.S4, V5.S4; VFMLA V2.S4, c.S4, V6.S4; VFMLA V3.S4, d.S4, V7.S4; \
	VECTOR_FMAX(28, 4, 4); VECTOR_FMAX(28, 5, 5); VECTOR_FMAX(28, 6, 6); VECTOR_FMAX(28, 7, 7); \
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R2)

// V0 to V15 hold one block's whole sums, and V16 to V23 the sums of the blocks so far.
// R3 is the weights; R1 the tap, and R4 how many are left; R5 the block, and R6 how many are left; R7 counts the pairs.
TEXT ·rowNEON(SB), NOSPLIT, $0-24
	MOVD t+0(FP), R0
	MOVD first+8(FP), R1
	MOVD y+16(FP), R2
	MOVD tile_weights(R0), R3
	MOVD (tile_taps+8)(R0), R4
	CLEAR(V16, V17, V18, V19); CLEAR(V20, V21, V22, V23)

tap:
	MOVD.P 48(R1), R5
	MOVD   tile_blocks(R0), R6

block:
	CLEAR(V0, V1, V2, V3); CLEAR(V4, V5, V6, V7); CLEAR(V8, V9, V10, V11); CLEAR(V12, V13, V14, V15)
	MOVD $(const_blockWidth/2), R7

pair:
	VLD1R.P 4(R5), [V28.S4]
	MULTIPLY(0, 1, 2, 3, 4, 5, 6, 7)
	MULTIPLY(8, 9, 10, 11, 12, 13, 14, 15)
	SUBS    $1, R7
	BNE     pair

	// The scale follows the values, and the next block follows that.
	VLD1R.P 4(R5), [V28.S4]
	SCALE(V0, V1, V16); SCALE(V2, V3, V17); SCALE(V4, V5, V18); SCALE(V6, V7, V19)
	SCALE(V8, V9, V20); SCALE(V10, V11, V21); SCALE(V12, V13, V22); SCALE(V14, V15, V23)
	SUBS    $1, R6
	BNE     block
	SUBS    $1, R4
	BNE     tap

	MOVD  tile_scales(R0), R4
	MOVD  tile_biases(R0), R5
	MOVWU tile_floor(R0), R6
	VDUP  R6, V28.S4
	STORE(V16, V17, V18, V19)
	STORE(V20, V21, V22, V23)
	RET

#define ADD_ONE(a, b) VECTOR_FADD(b, a, a); VECTOR_FMAX(28, a, a)

TEXT ·addNEON(SB), NOSPLIT, $0-76
	MOVD  sum_base+0(FP), R0
	MOVD  sum_len+8(FP), R1
	MOVD  a_base+24(FP), R2
	MOVD  b_base+48(FP), R3
	FMOVS floor+72(FP), F28
	VDUP  V28.S[0], V28.S4

next:
	VLD1.P 64(R2), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P 64(R3), [V4.S4, V5.S4, V6.S4, V7.S4]
	ADD_ONE(0, 4); ADD_ONE(1, 5); ADD_ONE(2, 6); ADD_ONE(3, 7)
	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R0)
	SUBS   $16, R1
	BNE    next
	RET
