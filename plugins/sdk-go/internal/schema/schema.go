// Package schema derives the structural schema of a CustomResourceDefinition from a Go type and its tags.
package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Keywords is one node of a schema.
type Keywords = map[string]any

const (
	keepUnknown = "x-kubernetes-preserve-unknown-fields"
	intOrString = "x-kubernetes-int-or-string"
	metaV1      = "k8s.io/apimachinery/pkg/apis/meta/v1."
	quantity    = `^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$`
)

// Of returns the schema of a kind's struct. It panics on a type or a tag that has no schema.
func Of(kind reflect.Type) Keywords {
	root := of(kind, nil)
	// The API server allows no constraints on an object's own metadata.
	maps.Copy(root["properties"].(Keywords), Keywords{
		"apiVersion": typed("string"),
		"kind":       typed("string"),
		"metadata":   typed("object"),
	})
	return root
}

func typed(name string) Keywords { return Keywords{"type": name} }

func fullName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// special returns the schema of a type whose JSON does not follow from its fields, or nil.
func special(t reflect.Type) Keywords {
	either := []Keywords{typed("integer"), typed("string")}
	switch fullName(t) {
	case metaV1 + "Time", metaV1 + "MicroTime", "time.Time":
		return Keywords{"type": "string", "format": "date-time"}
	case metaV1 + "Duration":
		return typed("string")
	case metaV1 + "ObjectMeta":
		return of(reflect.TypeFor[templateMeta](), nil)
	case "k8s.io/apimachinery/pkg/api/resource.Quantity":
		return Keywords{intOrString: true, "anyOf": either, "pattern": quantity}
	case "k8s.io/apimachinery/pkg/util/intstr.IntOrString":
		return Keywords{intOrString: true, "anyOf": either}
	case "k8s.io/apimachinery/pkg/runtime.RawExtension":
		return Keywords{"type": "object", keepUnknown: true}
	}
	switch reflect.New(t).Interface().(type) {
	case json.Marshaler:
		return Keywords{keepUnknown: true}
	case encoding.TextMarshaler:
		return typed("string")
	}
	return nil
}

// templateMeta is the part of ObjectMeta that makes sense inside an object, as in a pod's template.
type templateMeta struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Finalizers  []string          `json:"finalizers,omitempty"`
}

// of returns the schema of a type that is nested in the types outer.
func of(t reflect.Type, outer []reflect.Type) Keywords {
	if slices.Contains(outer, t) {
		// Kubernetes cannot describe a recursive type, so it stores the inner levels unchecked.
		return Keywords{keepUnknown: true}
	}
	if schema := special(t); schema != nil {
		return schema
	}
	outer = append(outer, t)
	switch t.Kind() {
	case reflect.Pointer:
		return of(t.Elem(), outer)
	case reflect.Bool:
		return typed("boolean")
	case reflect.String:
		return typed("string")
	case reflect.Int8, reflect.Int16, reflect.Int32:
		return Keywords{"type": "integer", "format": "int32"}
	case reflect.Int, reflect.Int64:
		return Keywords{"type": "integer", "format": "int64"}
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return Keywords{"type": "integer", "minimum": 0}
	case reflect.Float32, reflect.Float64:
		return typed("number")
	case reflect.Interface:
		return Keywords{keepUnknown: true}
	case reflect.Map:
		return Keywords{"type": "object", "additionalProperties": of(t.Elem(), outer)}
	case reflect.Slice, reflect.Array:
		if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
			return Keywords{"type": "string", "format": "byte"}
		}
		list := Keywords{"type": "array", "items": of(t.Elem(), outer)}
		if fullName(t.Elem()) == metaV1+"Condition" {
			keyBy(list, "type")
		}
		return list
	case reflect.Struct:
		object := Keywords{"type": "object", "properties": Keywords{}}
		addFields(object, t, outer)
		return object
	}
	panic(fmt.Sprintf("davit: the type %v has no JSON form", t))
}

func keyBy(list Keywords, keys string) {
	list["x-kubernetes-list-type"], list["x-kubernetes-list-map-keys"] = "map", strings.Split(keys, ",")
}

func addFields(object Keywords, t reflect.Type, outer []reflect.Type) {
	for position := range t.NumField() {
		field := t.Field(position)
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		target := field.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		if field.Anonymous && name == "" && target.Kind() == reflect.Struct {
			addFields(object, target, outer)
			continue
		}
		if name == "-" || !field.IsExported() {
			continue
		}
		name = cmp.Or(name, field.Name)
		schema := of(field.Type, outer)
		if err := addTags(schema, field.Tag); err != nil {
			panic(fmt.Sprintf("davit: %v.%s: %v", t, field.Name, err))
		}
		object["properties"].(Keywords)[name] = schema
		isOptional := strings.Contains(options, "omit") || target != field.Type || schema["default"] != nil
		if !isOptional && fullName(target) != metaV1+"ObjectMeta" {
			required, _ := object["required"].([]string)
			object["required"] = append(required, name)
		}
	}
}

func addTags(schema Keywords, tags reflect.StructTag) error {
	for _, keyword := range [...]string{"description", "pattern", "format"} {
		if text, ok := tags.Lookup(keyword); ok {
			schema[keyword] = text
		}
	}
	for _, keyword := range [...]string{"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"} {
		if text, ok := tags.Lookup(keyword); ok {
			var number json.Number
			if json.Unmarshal([]byte(text), &number) != nil {
				return fmt.Errorf("the %s %q is not a number", keyword, text)
			}
			schema[keyword] = number
		}
	}
	if text, ok := tags.Lookup("default"); ok {
		value, err := literal(schema, text)
		if err != nil {
			return fmt.Errorf("the default %w", err)
		}
		schema["default"] = value
	}
	if text, ok := tags.Lookup("enum"); ok {
		target := schema
		if items, isList := schema["items"].(Keywords); isList {
			target = items
		}
		var choices []any
		for choice := range strings.SplitSeq(text, ",") {
			value, err := literal(target, choice)
			if err != nil {
				return fmt.Errorf("the choice %w", err)
			}
			choices = append(choices, value)
		}
		target["enum"] = choices
	}
	if keys, ok := tags.Lookup("listMapKeys"); ok {
		keyBy(schema, keys)
	}
	if rule, ok := tags.Lookup("rule"); ok {
		schema["x-kubernetes-validations"] = []Keywords{{"rule": rule}}
	}
	return nil
}

// literal reads a value from a tag, where a string has no quotes and anything else is JSON.
func literal(schema Keywords, text string) (any, error) {
	switch {
	case schema["type"] == "string", schema[intOrString] == true && strings.Trim(text, "-0123456789") != "":
		return text, nil
	case json.Valid([]byte(text)):
		return json.RawMessage(text), nil
	}
	return nil, fmt.Errorf("%q is not a JSON value", text)
}
