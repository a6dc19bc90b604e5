package jq

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"
	"github.com/valyala/fastjson"

	"eshop/producers/feed/reject"
)

// expressionTimeout is how long a jq expression may take on one value.
const expressionTimeout = 10 * time.Second

// IsExpression tells a jq expression from a field's name.
func IsExpression(name string) bool { return strings.HasPrefix(name, ".") }

// Compile parses an expression.
func Compile(expression string) (*gojq.Code, error) {
	query, err := gojq.Parse(expression)
	if err != nil {
		return nil, err
	}
	// It is given no loader, so the expression can reach no file and no environment variable.
	return gojq.Compile(query)
}

// Check compiles those of the names that are expressions.
func Check(names []string) error {
	for _, name := range names {
		if IsExpression(name) {
			if _, err := Compile(name); err != nil {
				return fmt.Errorf("has a wrong jq expression, %.60q: %w", name, err)
			}
		}
	}
	return nil
}

// Evaluate returns at most that many of an expression's results, leaving out nulls.
func Evaluate(code *gojq.Code, input any, most int) (results []*fastjson.Value, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), expressionTimeout)
	defer cancel()
	arena := new(fastjson.Arena)
	for outputs := code.RunWithContext(ctx, input); len(results) < most; {
		output, more := outputs.Next()
		if failure, failed := output.(error); failed {
			return nil, reject.Errorf("expression failed", "the jq expression failed: %.200s", failure.Error())
		} else if !more {
			break
		} else if output == nil {
			continue
		}
		value := fromPlain(arena, output, 0)
		if value == nil {
			return nil, reject.Errorf("expression failed", "the jq expression's result is nested too deeply")
		}
		results = append(results, value)
	}
	return results, nil
}

// Plain converts a value for gojq. The values of a key that comes several times, as in tshark's output, make a list.
func Plain(value *fastjson.Value) any {
	switch value.Type() {
	case fastjson.TypeObject:
		object, lists := map[string]any{}, map[string][]any{}
		value.GetObject().Visit(func(key []byte, entry *fastjson.Value) {
			name := string(key)
			first, twice := object[name]
			if !twice {
				object[name] = Plain(entry)
				return
			} else if lists[name] == nil {
				lists[name] = []any{first}
			}
			lists[name] = append(lists[name], Plain(entry))
			object[name] = lists[name]
		})
		return object
	case fastjson.TypeArray:
		list := make([]any, len(value.GetArray()))
		for i, entry := range value.GetArray() {
			list[i] = Plain(entry)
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

// fromPlain converts a result of gojq's. It is nil for one that is nested more deeply than a document may be.
func fromPlain(arena *fastjson.Arena, result any, depth int) *fastjson.Value {
	if depth >= fastjson.MaxDepth {
		return nil
	}
	switch result := result.(type) {
	case string:
		return arena.NewString(result)
	case json.Number:
		return arena.NewNumberString(string(result))
	case map[string]any:
		object := arena.NewObject()
		for _, key := range slices.Sorted(maps.Keys(result)) {
			entry := fromPlain(arena, result[key], depth+1)
			if entry == nil {
				return nil
			}
			object.Set(key, entry)
		}
		return object
	case []any:
		list := arena.NewArray()
		for i := range result {
			entry := fromPlain(arena, result[i], depth+1)
			if entry == nil {
				return nil
			}
			list.SetArrayItem(i, entry)
		}
		return list
	}
	// Marshal accepts every value that gojq makes, and writes NaN as null.
	text, _ := gojq.Marshal(result)
	switch string(text) {
	case "null":
		return arena.NewNull()
	case "true":
		return arena.NewTrue()
	case "false":
		return arena.NewFalse()
	default:
		return arena.NewNumberString(string(text))
	}
}
