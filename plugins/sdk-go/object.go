package davit

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/sdk/internal/host"
)

// Object is a pointer to a struct that embeds metav1.TypeMeta and metav1.ObjectMeta, or an Unstructured. The struct
// needs only the fields that the plugin uses.
type Object interface {
	metav1.Object
	GetObjectKind() schema.ObjectKind
}

// ObjectKey is the namespace and the name of an object.
type ObjectKey = types.NamespacedName

// ObjectKeyFromObject returns the object's namespace and name.
func ObjectKeyFromObject(object Object) ObjectKey {
	return ObjectKey{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// kind is the contract's Kind.
type kind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func (k kind) group() string { return schema.FromAPIVersionAndKind(k.APIVersion, k.Kind).Group }

func (k kind) ref(key ObjectKey) host.Ref {
	return host.Ref{APIVersion: k.APIVersion, Kind: k.Kind, Namespace: key.Namespace, Name: key.Name}
}

// registered holds the kinds of the types that are not in k8s.io/api.
var registered = map[reflect.Type]kind{}

// kindOf panics for a type that has no kind, since that is a mistake in the plugin and no retry can help.
func kindOf(object Object) kind {
	t := reflect.TypeOf(object).Elem()
	if found, ok := registered[t]; ok {
		return found
	}
	if path, isBuiltIn := strings.CutPrefix(t.PkgPath(), "k8s.io/api/"); isBuiltIn {
		folder, version, _ := strings.Cut(path, "/")
		return kind{schema.GroupVersion{Group: builtInGroup(folder), Version: version}.String(), t.Name()}
	}
	if own := object.GetObjectKind().GroupVersionKind(); own.Kind != "" {
		return kind{own.GroupVersion().String(), own.Kind}
	}
	panic(fmt.Sprintf("davit: the kind of %v is unknown; pass it to the manager's Define or Register first", t))
}

// builtInGroup returns the API group of a folder of k8s.io/api. A scheme would have to be filled in every call.
func builtInGroup(folder string) string {
	switch folder {
	case "core":
		return ""
	case "apps", "autoscaling", "batch", "extensions", "policy":
		return folder
	case "rbac":
		return "rbac.authorization.k8s.io"
	case "flowcontrol":
		return "flowcontrol.apiserver.k8s.io"
	case "apiserverinternal":
		return "internal.apiserver.k8s.io"
	}
	return folder + ".k8s.io"
}

func refOf(object Object) host.Ref { return kindOf(object).ref(ObjectKeyFromObject(object)) }

// objectRef is the contract's ObjectRef.
type objectRef struct {
	Kind      kind   `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func objectRefOf(object Object) objectRef {
	return objectRef{kindOf(object), object.GetNamespace(), object.GetName()}
}

// pointerTo turns a path such as spec.nodeName into a JSON pointer. A path that starts with a slash is one already.
func pointerTo(path string) string {
	if strings.HasPrefix(path, "/") {
		return path
	}
	return "/" + strings.ReplaceAll(strings.TrimPrefix(path, "."), ".", "/")
}

// document is a JSON object of the contract.
type document = map[string]any

// encode is for the SDK's own documents, which always have a JSON form.
func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
