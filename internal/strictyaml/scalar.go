package strictyaml

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

var durationType = reflect.TypeFor[time.Duration]()

func scalar(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) error {
	choices, bounds := strings.Fields(tag.Get("oneof")), strings.Fields(tag.Get("range"))
	parsed := func(text string) reflect.Value {
		value := reflect.New(into.Type()).Elem()
		parse(text, value)
		return value
	}
	text := node.Value
	if len(choices) > 0 {
		text = strings.ToLower(text)
	}
	ok, wanted := node.Kind == yaml.ScalarNode && parse(text, into), describe(into)
	if len(choices) > 0 {
		ok = ok && slices.ContainsFunc(choices, func(choice string) bool { return parsed(choice).Equal(into) })
		wanted = "one of " + strings.Join(choices, ", ")
	} else if len(bounds) == 2 {
		ok = ok && number(into) >= number(parsed(bounds[0])) && number(into) <= number(parsed(bounds[1]))
		wanted += " from " + bounds[0] + " to " + bounds[1]
	}
	switch {
	case ok:
		return nil
	case node.Kind != yaml.ScalarNode && into.Kind() == reflect.String:
		return fault(node, path, "must be %s, in quotes if it has brackets or braces", wanted)
	case node.Kind != yaml.ScalarNode:
		return fault(node, path, "must be %s", wanted)
	}
	return fault(node, path, "must be %s, not %.40q", wanted, node.Value)
}

// parse takes the text as it was typed, so that the id 007 keeps its zeros and the number 010 is ten.
func parse(text string, into reflect.Value) bool {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case into.Type() == durationType:
		duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		into.SetInt(int64(duration))
		return err == nil
	case into.Kind() == reflect.String:
		into.SetString(text)
		return true
	case into.Kind() == reflect.Bool:
		word := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(text))
		into.SetBool(word%2 == 1)
		return word >= 0
	case into.CanInt():
		into.SetInt(int64(value))
		return err == nil && float64(into.Int()) == value
	}
	into.SetFloat(value)
	return err == nil
}

func describe(value reflect.Value) string {
	switch {
	case value.Type() == durationType:
		return "a duration with its unit,"
	case value.Kind() == reflect.String:
		return "text"
	case value.Kind() == reflect.Bool:
		return "true or false"
	case value.CanInt():
		return "a whole number"
	}
	return "a number"
}

func number(value reflect.Value) float64 {
	if value.CanInt() {
		return float64(value.Int())
	}
	return value.Float()
}
