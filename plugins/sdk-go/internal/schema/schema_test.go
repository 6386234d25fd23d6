package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type tree struct {
	Children []tree `json:"children,omitempty"`
}

type sample struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Name       string             `json:"name" minLength:"1" description:"A name." rule:"self == oldSelf"`
	Replicas   *int32             `json:"replicas" minimum:"1" maximum:"10"`
	Mode       string             `json:"mode" enum:"On,true" default:"true"`
	Codes      []int              `json:"codes,omitempty" enum:"1,2" default:"[1]"`
	Since      *metav1.Time       `json:"since,omitempty"`
	Port       intstr.IntOrString `json:"port,omitzero" default:"http"`
	Size       resource.Quantity  `json:"size,omitzero" default:"0.5"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	Data       map[string][]byte  `json:"data,omitempty"`
	Tree       tree               `json:"tree,omitzero"`
	Hidden     string             `json:"-"`
}

func TestTypesAndTagsBecomeKeywords(t *testing.T) {
	root := Of(reflect.TypeFor[sample]())
	properties := root["properties"].(Keywords)
	for name, want := range map[string]string{
		"kind":       `{"type":"string"}`,
		"metadata":   `{"type":"object"}`,
		"name":       `{"description":"A name.","minLength":1,"type":"string","x-kubernetes-validations":[{"rule":"self == oldSelf"}]}`,
		"replicas":   `{"format":"int32","maximum":10,"minimum":1,"type":"integer"}`,
		"mode":       `{"default":"true","enum":["On","true"],"type":"string"}`,
		"codes":      `{"default":[1],"items":{"enum":[1,2],`,
		"since":      `{"format":"date-time","type":"string"}`,
		"port":       `"default":"http","x-kubernetes-int-or-string":true`,
		"size":       `"default":"0.5","pattern"`,
		"conditions": `"x-kubernetes-list-map-keys":["type"],"x-kubernetes-list-type":"map"`,
		"data":       `{"additionalProperties":{"format":"byte","type":"string"},"type":"object"}`,
		"tree":       `{"items":{"x-kubernetes-preserve-unknown-fields":true},"type":"array"}`,
		"-":          `null`,
	} {
		if got, _ := json.Marshal(properties[name]); !strings.Contains(string(got), want) {
			t.Errorf("%s is %s, which lacks %s", name, got, want)
		}
	}
	if !reflect.DeepEqual(root["required"], []string{"name"}) {
		t.Errorf("required is %v", root["required"])
	}
}

func TestAMalformedTagNamesItsField(t *testing.T) {
	type wrong struct {
		Count int `minimum:"one"`
	}
	defer func() {
		if got := fmt.Sprint(recover()); got != `davit: schema.wrong.Count: the minimum "one" is not a number` {
			t.Error(got)
		}
	}()
	Of(reflect.TypeFor[wrong]())
}
