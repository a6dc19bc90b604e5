#include "textflag.h"

// Twelve independent chains hide the latency of a multiply-add.
#define FUSED(sum) VPDPWSSD Z12, Z12, sum
#define APART(sum) VPMADDWD Y12, Y12, Y13; VPADDD Y13, sum, sum
#define FOUR(multiplyAdd, a, b, c, d) multiplyAdd(a); multiplyAdd(b); multiplyAdd(c); multiplyAdd(d)

TEXT ·spinAVX512(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), AX
	VZEROALL

again:
	FOUR(FUSED, Z0, Z1, Z2, Z3)
	FOUR(FUSED, Z4, Z5, Z6, Z7)
	FOUR(FUSED, Z8, Z9, Z10, Z11)
	DECQ AX
	JNZ  again
	VZEROUPPER
	RET

TEXT ·spinAVX2(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), AX
	VZEROALL

again:
	FOUR(APART, Y0, Y1, Y2, Y3)
	FOUR(APART, Y4, Y5, Y6, Y7)
	FOUR(APART, Y8, Y9, Y10, Y11)
	DECQ AX
	JNZ  again
	VZEROUPPER
	RET
