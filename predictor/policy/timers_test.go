package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/predictor/policy"
	"eshop/schemas"
)

func TestARulesMarginIsWhereItActs(t *testing.T) {
	const period = 40 * time.Millisecond
	paper, rule := schemas.PaperSettings(), policy.DefaultRule()
	slow := paper
	slow.TimeToTrigger = 320 * time.Millisecond
	require.Equal(t, []float32{2, 0, 3}, []float32{
		rule.MarginDB(paper, policy.DefaultPreparation, period),
		rule.MarginDB(paper, 87*time.Millisecond, period),
		rule.MarginDB(slow, policy.DefaultPreparation, period),
	})
}
