#include "textflag.h"

// Both routines take 16 levels at a step. They use only the upper 16 vectors, and so need no VZEROUPPER.

// MASK sets K1 to the lanes of the CX levels that are left.
#define MASK \
	MOVL    $16, DX; \
	CMPQ    CX, DX; \
	CMOVQLT CX, DX; \
	MOVL    $-1, AX; \
	BZHIL   DX, AX, AX; \
	KMOVW   AX, K1

TEXT ·toWholeCodes(SB), NOSPLIT, $0-25
	MOVQ   negated+0(FP), DI
	MOVQ   levels+8(FP), SI
	MOVQ   count+16(FP), CX
	VPXORD Z31, Z31, Z31

next:
	MASK
	VMOVUPS.Z (SI), K1, Z16
	VCVTPS2DQ Z16, Z17
	VPSUBD    Z17, Z31, Z17
	VPMOVDB   Z17, X17
	VMOVDQU8  X17, K1, (DI)

	// The codes must give the very bits back.
	VPMOVZXBD X17, Z17
	VPSUBD    Z17, Z31, Z17
	VCVTDQ2PS Z17, Z17
	VPCMPD    $4, Z16, Z17, K2
	KORTESTW  K2, K2
	JNZ       done
	ADDQ      $64, SI
	ADDQ      $16, DI
	SUBQ      $16, CX
	JGT       next
	MOVB      $1, ret+24(FP)
	RET

done:
	MOVB $0, ret+24(FP)
	RET

TEXT ·fromWholeCodes(SB), NOSPLIT, $0-24
	MOVQ   levels+0(FP), DI
	MOVQ   negated+8(FP), SI
	MOVQ   count+16(FP), CX
	VPXORD Z31, Z31, Z31

next:
	MASK
	VMOVDQU8.Z (SI), K1, X16
	VPMOVZXBD  X16, Z16
	VPSUBD     Z16, Z31, Z16
	VCVTDQ2PS  Z16, Z16
	VMOVUPS    Z16, K1, (DI)
	ADDQ       $16, SI
	ADDQ       $64, DI
	SUBQ       $16, CX
	JGT        next
	RET
