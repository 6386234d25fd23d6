// Package patch turns an edit of a typed object into a merge patch that leaves alone the fields that the type lacks.
package patch

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"
)

// Fields is a JSON object.
type Fields = map[string]any

// Document returns an object's JSON without its nulls, so that a nil pointer or slice counts as absent.
func Document(object any) (Fields, error) {
	encoded, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	var fields Fields
	err = json.Unmarshal(encoded, &fields)
	prune(fields)
	return fields, err
}

func prune(value any) {
	switch value := value.(type) {
	case Fields:
		maps.DeleteFunc(value, func(_ string, field any) bool {
			prune(field)
			return field == nil
		})
	case []any:
		for _, element := range value {
			prune(element)
		}
	}
}

// Of returns the merge patch for the edits to object, a pointer to a value that was decoded from storedJSON.
//
// A struct is missing from the object both when the edit removes it and when the edit empties its last field. Its
// fields that the type lacks are kept, unless the type would then read the struct as still being there.
func Of(storedJSON []byte, object any) (Fields, error) {
	view := func(encoded []byte) (Fields, error) {
		typed := reflect.New(reflect.TypeOf(object).Elem()).Interface()
		if err := json.Unmarshal(encoded, typed); err != nil {
			return nil, err
		}
		return Document(typed)
	}
	before, err := view(storedJSON)
	if err != nil {
		return nil, err
	}
	after, err := Document(object)
	if err != nil || reflect.DeepEqual(before, after) {
		return Fields{}, err
	}
	var stored Fields
	if err := json.Unmarshal(storedJSON, &stored); err != nil {
		return nil, err
	}
	var e editor
	result := e.apply(stored, before, after, nil).(Fields)
	viewOfResult := func() Fields {
		encoded, _ := json.Marshal(result)
		seen, _ := view(encoded)
		return seen
	}
	// Outer structs come first, so that each finds its parent in place.
	for _, left := range e.leftovers {
		if parent, ok := at(result, left.parent).(Fields); ok {
			without := viewOfResult()
			if parent[left.name] = left.fields; !reflect.DeepEqual(viewOfResult(), without) {
				delete(parent, left.name)
			}
		}
	}
	return difference(stored, result), nil
}

// path leads to a value through names of fields and positions in lists.
type path []any

func (p path) below(step any) path { return append(slices.Clip(p), step) }

func at(value any, p path) any {
	for _, step := range p {
		if position, isPosition := step.(int); isPosition {
			value = element(value, position)
		} else {
			value = field(value, step.(string))
		}
	}
	return value
}

func field(value any, name string) any {
	fields, _ := value.(Fields)
	return fields[name]
}

func element(value any, position int) any {
	if list, _ := value.([]any); position < len(list) {
		return list[position]
	}
	return nil
}

// leftover holds the fields that the type lacks, from a struct that is missing after the edit.
type leftover struct {
	parent path
	name   string
	fields Fields
}

type editor struct{ leftovers []leftover }

// apply makes the edit from before to after in a copy of stored, which is the value at the path.
func (e *editor) apply(stored, before, after any, p path) any {
	switch after := after.(type) {
	case Fields:
		storedFields, isObject := stored.(Fields)
		if !isObject {
			return after
		}
		result := maps.Clone(storedFields)
		old, _ := before.(Fields)
		for name, known := range old {
			if _, stays := after[name]; !stays {
				e.leftovers = append(e.leftovers, leftoversOf(result[name], known, p, name)...)
				delete(result, name)
			}
		}
		for name, value := range after {
			if !reflect.DeepEqual(old[name], value) {
				result[name] = e.apply(result[name], old[name], value, p.below(name))
			}
		}
		return result
	case []any:
		old, _ := before.([]any)
		result := slices.Clone(after)
		for to, from := range origins(old, after) {
			if from >= 0 {
				result[to] = e.apply(element(stored, from), old[from], after[to], p.below(to))
			}
		}
		return result
	}
	return after
}

func leftoversOf(stored, known any, parent path, name string) []leftover {
	storedFields, isObject := stored.(Fields)
	knownFields, isKnown := known.(Fields)
	if !isObject || !isKnown {
		return nil
	}
	unknown := maps.Clone(storedFields)
	var inner []leftover
	for innerName, value := range knownFields {
		inner = append(inner, leftoversOf(unknown[innerName], value, parent.below(name), innerName)...)
		delete(unknown, innerName)
	}
	if len(unknown) == 0 && len(inner) == 0 {
		return nil
	}
	return append([]leftover{{parent, name, unknown}}, inner...)
}

// identity returns the name of the field that identifies an element of a list, or "".
func identity(element any) string {
	for _, name := range [...]string{"uid", "id", "name", "key", "type"} {
		if field(element, name) != nil {
			return name
		}
	}
	return ""
}

// origins finds, for each element of edited, the position in old that it was made from, or -1. A changed element
// without an identity is matched by its position, provided that the list has kept its length.
func origins(old, edited []any) []int {
	found, taken := slices.Repeat([]int{-1}, len(edited)), make([]bool, len(old))
	for _, matches := range []func(from, to int) bool{
		func(from, to int) bool { return from == to && reflect.DeepEqual(old[from], edited[to]) },
		func(from, to int) bool { return reflect.DeepEqual(old[from], edited[to]) },
		func(from, to int) bool {
			name := identity(old[from])
			return name != "" && reflect.DeepEqual(field(old[from], name), field(edited[to], name))
		},
		func(from, to int) bool { return from == to && len(old) == len(edited) && identity(old[from]) == "" },
	} {
		for to := range edited {
			for from := 0; from < len(old) && found[to] < 0; from++ {
				if !taken[from] && matches(from, to) {
					found[to], taken[from] = from, true
				}
			}
		}
	}
	return found
}

// difference returns the merge patch that turns old into edited.
func difference(old, edited Fields) Fields {
	patch := Fields{}
	for name := range old {
		if _, stays := edited[name]; !stays {
			patch[name] = nil
		}
	}
	for name, value := range edited {
		if reflect.DeepEqual(old[name], value) {
			continue
		}
		oldFields, wasObject := old[name].(Fields)
		if fields, isObject := value.(Fields); isObject && wasObject {
			value = difference(oldFields, fields)
		}
		patch[name] = value
	}
	return patch
}
