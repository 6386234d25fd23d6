package davit

import (
	"cmp"
	"reflect"
	"strings"

	"davit.dev/sdk/internal/schema"
)

// Definition describes a kind that the plugin owns. The kind has the name of its Go type.
type Definition struct {
	// APIVersion is the group and the version, such as example.com/v1alpha1.
	APIVersion    string
	Plural        string
	ClusterScoped bool
	Description   string
	ShortNames    []string
	Columns       []Column
}

// Column is a column of kubectl get.
type Column struct {
	Name     string `json:"name"`
	JSONPath string `json:"jsonPath"`
	// Type is string, integer, number, boolean or date. The default is string.
	Type string `json:"type"`
}

// Register tells the kind of a type for somebody else's custom resource. The kind has the name of the Go type. The
// types of k8s.io/api need no registering.
func (m *Manager) Register(object Object, apiVersion string) {
	t := reflect.TypeOf(object).Elem()
	registered[t] = kind{apiVersion, t.Name()}
}

// Define registers a type, and puts a CustomResourceDefinition with a status subresource into the manifest.
//
// A field is required unless it is a pointer, or has omitempty, omitzero or a default. These tags become keywords of
// its schema: description, default, enum (with commas), minimum, maximum, minLength, maxLength, minItems, maxItems,
// pattern, format, listMapKeys (with commas), and rule (in CEL).
func (m *Manager) Define(object Object, definition Definition) {
	m.Register(object, definition.APIVersion)
	m.definitions = append(m.definitions, func() document { return definition.document(reflect.TypeOf(object).Elem()) })
}

func (d Definition) document(t reflect.Type) document {
	group, version, hasGroup := strings.Cut(d.APIVersion, "/")
	if !hasGroup || d.Plural == "" {
		panic("davit: the Definition of " + t.Name() + " needs a Plural, and an APIVersion such as example.com/v1")
	}
	root := schema.Of(t)
	if d.Description != "" {
		root["description"] = d.Description
	}
	names := document{"kind": t.Name(), "listKind": t.Name() + "List", "plural": d.Plural, "singular": strings.ToLower(t.Name())}
	if len(d.ShortNames) > 0 {
		names["shortNames"] = d.ShortNames
	}
	scope := "Namespaced"
	if d.ClusterScoped {
		scope = "Cluster"
	}
	columns := []Column{}
	for _, column := range d.Columns {
		column.Type = cmp.Or(column.Type, "string")
		columns = append(columns, column)
	}
	return document{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   document{"name": d.Plural + "." + group},
		"spec": document{"group": group, "scope": scope, "names": names, "versions": []document{{
			"name":                     version,
			"served":                   true,
			"storage":                  true,
			"subresources":             document{"status": document{}},
			"additionalPrinterColumns": columns,
			"schema":                   document{"openAPIV3Schema": root},
		}}},
	}
}
