package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/gojq"
	"github.com/valyala/fastjson"
)

// expressionTimeout is how long a jq expression may take on one value.
const expressionTimeout = 10 * time.Second

// isExpression tells a jq expression from a field's name.
func isExpression(name string) bool { return strings.HasPrefix(name, ".") }

func compile(expression string) (*gojq.Code, error) {
	query, err := gojq.Parse(expression)
	if err != nil {
		return nil, err
	}
	return gojq.Compile(query) // with no loader, it reaches no file and no environment
}

func checkExpressions(names []string) error {
	for _, name := range names {
		if isExpression(name) {
			if _, err := compile(name); err != nil {
				return fmt.Errorf("has a wrong jq expression, %.60q: %w", name, err)
			}
		}
	}
	return nil
}

// evaluate returns at most that many of an expression's results, leaving out nulls.
func evaluate(code *gojq.Code, input any, most int) (results []*fastjson.Value, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), expressionTimeout)
	defer cancel()
	for outputs := code.RunWithContext(ctx, input); len(results) < most; {
		output, more := outputs.Next()
		if failure, failed := output.(error); failed {
			return nil, faultf("expression failed", "the jq expression failed: %.200s", failure.Error())
		} else if !more {
			break
		} else if output == nil {
			continue
		}
		text, _ := gojq.Marshal(output) // it takes all that gojq makes
		value, err := fastjson.ParseBytes(text)
		if err != nil {
			return nil, faultf("expression failed", "the jq expression's result is nested too deeply")
		}
		results = append(results, value)
	}
	return results, nil
}

// plain converts a value for gojq. The values of a key that comes several times, as in tshark's output, make a list.
func plain(value *fastjson.Value) any {
	switch value.Type() {
	case fastjson.TypeObject:
		object, lists := map[string]any{}, map[string][]any{}
		value.GetObject().Visit(func(key []byte, entry *fastjson.Value) {
			name := string(key)
			first, twice := object[name]
			if !twice {
				object[name] = plain(entry)
				return
			} else if lists[name] == nil {
				lists[name] = []any{first}
			}
			lists[name] = append(lists[name], plain(entry))
			object[name] = lists[name]
		})
		return object
	case fastjson.TypeArray:
		list := make([]any, len(value.GetArray()))
		for i, entry := range value.GetArray() {
			list[i] = plain(entry)
		}
		return list
	case fastjson.TypeString:
		return string(value.GetStringBytes())
	case fastjson.TypeNumber:
		return json.Number(value.String())
	case fastjson.TypeNull:
		return nil
	default:
		return value.GetBool()
	}
}
