package davit

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"davit.dev/sdk/internal/host"
)

// Reader reads objects, from the host's caches or from the API server. The caches show the plugin's own writes.
type Reader struct{ live bool }

// version names one state of an object.
type version struct {
	host.Ref
	resourceVersion string
}

// originals holds the JSON of the objects that this call has read, from which Update works out what was edited.
var originals = map[version][]byte{}

func versionOf(target kind, object Object) version {
	return version{target.ref(ObjectKeyFromObject(object)), object.GetResourceVersion()}
}

// decode replaces the whole of object.
func decode(encoded []byte, object Object) error {
	reflect.ValueOf(object).Elem().SetZero()
	return utiljson.Unmarshal(encoded, object)
}

// load decodes an object that was read.
func (r *Reader) load(target kind, encoded []byte, object Object) error {
	cause := decode(encoded, object)
	if cause == nil {
		return nil
	}
	var envelope struct {
		Metadata struct{ Namespace, Name, ResourceVersion string }
	}
	_ = json.Unmarshal(encoded, &envelope)
	key := ObjectKey{Namespace: envelope.Metadata.Namespace, Name: envelope.Metadata.Name}
	if !r.live {
		host.Call().ReportUnreadable(target.ref(key), envelope.Metadata.ResourceVersion, cause.Error())
	}
	return Errorf(Invalid, "Unreadable", "%s cannot be read: %v", describe(target, key), cause)
}

func describe(target kind, key ObjectKey) string {
	return target.Kind + " " + strings.TrimPrefix(key.String(), "/")
}

func (r *Reader) fetch(target kind, key ObjectKey) ([]byte, error) {
	get := host.Call().CacheGet
	if r.live {
		get = host.Call().Get
	}
	encoded, err := get(target.ref(key))
	if err == nil && encoded == nil {
		return nil, Errorf(NotFound, "NotFound", "%s does not exist", describe(target, key))
	}
	return encoded, fromHost(err)
}

// Get reads an object. If there is none, the error is of the kind NotFound.
func (r *Reader) Get(_ context.Context, key ObjectKey, object Object) error {
	target := kindOf(object)
	encoded, err := r.fetch(target, key)
	if err == nil {
		err = r.load(target, encoded, object)
	}
	if err == nil {
		originals[versionOf(target, object)] = encoded
	}
	return err
}

// ListOption narrows a List.
type ListOption interface{ applyToList(*listOptions) }

type listOptions struct {
	namespace, fieldSelector, token string
	selector                        metav1.LabelSelector
	fields                          MatchingFields
	limit                           Limit
	strict                          bool
}

type (
	// InNamespace lists one namespace.
	InNamespace string
	// MatchingLabels lists the objects that have all these labels.
	MatchingLabels map[string]string
	// MatchingSelector lists the objects whose labels match.
	MatchingSelector metav1.LabelSelector
	// MatchingFields lists the objects that have these values at paths such as spec.nodeName. A cache needs an index
	// on exactly these paths.
	MatchingFields map[string]string
	// FieldSelector is a selector such as status.phase!=Failed. Only the API reader takes it.
	FieldSelector string
	// Limit is the most objects to return. The API reader returns one page, of at most 500.
	Limit uint32
	// Continue is the token with which the page before this one ended. Only the API reader takes it.
	Continue string
	// Strict fails on a cached object that does not fit the type. Otherwise that is reported and passed over.
	Strict struct{}
)

func (o InNamespace) applyToList(l *listOptions)    { l.namespace = string(o) }
func (o MatchingFields) applyToList(l *listOptions) { maps.Copy(l.fields, o) }
func (o FieldSelector) applyToList(l *listOptions)  { l.fieldSelector += "," + string(o) }
func (o Limit) applyToList(l *listOptions)          { l.limit = o }
func (o Continue) applyToList(l *listOptions)       { l.token = string(o) }
func (Strict) applyToList(l *listOptions)           { l.strict = true }
func (o MatchingLabels) applyToList(l *listOptions) { maps.Copy(l.selector.MatchLabels, o) }
func (o MatchingSelector) applyToList(l *listOptions) {
	maps.Copy(l.selector.MatchLabels, o.MatchLabels)
	l.selector.MatchExpressions = append(l.selector.MatchExpressions, o.MatchExpressions...)
}

// List reads objects, ordered by namespace and name. list points to a slice, such as []Foo, or to a struct with
// Items, such as corev1.PodList. Paging takes such a struct, whose ListMeta gets the token for the next page.
func (r *Reader) List(_ context.Context, list any, options ...ListOption) error {
	o := listOptions{fields: MatchingFields{}, selector: metav1.LabelSelector{MatchLabels: map[string]string{}}}
	for _, option := range options {
		option.applyToList(&o)
	}
	items, target := itemsOf(list)
	query := document{"kind": target, "selector": o.selector}
	if o.namespace != "" {
		query["namespace"] = o.namespace
	}
	find := o.findInCache
	if r.live {
		find = o.findLive
	}
	found, err := find(query)
	if err != nil {
		return err
	}
	if meta, ok := list.(interface{ SetContinue(string) }); ok {
		meta.SetContinue(o.token)
	}
	items.Set(reflect.MakeSlice(items.Type(), len(found), len(found)))
	count := 0
	for _, encoded := range found {
		object := items.Index(count).Addr().Interface().(Object)
		if err := r.load(target, encoded, object); err != nil {
			if r.live || o.strict {
				items.SetLen(0)
				return err
			}
			continue
		}
		// Keeping the pages of a long list would defeat paging, so Update reads such an object again.
		if !r.live || o.limit == 0 {
			originals[versionOf(target, object)] = encoded
		}
		count++
	}
	items.SetLen(count)
	return nil
}

// itemsOf returns a list's slice, and the kind of its elements.
func itemsOf(list any) (reflect.Value, kind) {
	items := reflect.Indirect(reflect.ValueOf(list))
	if items.Kind() == reflect.Struct {
		items = items.FieldByName("Items")
	}
	if items.Kind() == reflect.Slice && items.CanSet() {
		if item, ok := reflect.New(items.Type().Elem()).Interface().(Object); ok {
			// The elements of an UnstructuredList have their kind only from the list.
			if typed, ok := list.(interface{ GetObjectKind() schema.ObjectKind }); ok {
				own := typed.GetObjectKind().GroupVersionKind()
				own.Kind = strings.TrimSuffix(own.Kind, "List")
				item.GetObjectKind().SetGroupVersionKind(own)
			}
			return items, kindOf(item)
		}
	}
	panic(fmt.Sprintf("davit: List takes a pointer to a slice of structs or to a struct with Items, not %T", list))
}

func (o *listOptions) findInCache(query document) ([][]byte, error) {
	if o.fieldSelector != "" || o.token != "" {
		return nil, Errorf(Invalid, "Invalid", "a cache takes no FieldSelector and no Continue; use GetAPIReader")
	}
	values := document{}
	for path, value := range o.fields {
		values[pointerTo(path)] = value
	}
	query["fields"] = values
	if o.limit > 0 {
		query["limit"] = o.limit
	}
	found, err := host.Call().CacheFind(encode(query))
	return found, fromHost(err)
}

// findLive reads one page if there is a limit, and otherwise all. It leaves the next page's token in the options.
func (o *listOptions) findLive(query document) ([][]byte, error) {
	for _, path := range slices.Sorted(maps.Keys(o.fields)) {
		o.fieldSelector += "," + path + "=" + fields.EscapeValue(o.fields[path])
	}
	var found [][]byte
	for {
		encoded, err := host.Call().ListPage(encode(query), encode(struct {
			FieldSelector string `json:"fieldSelector,omitempty"`
			Limit         Limit  `json:"limit,omitempty"`
			Continue      string `json:"continue,omitempty"`
		}{strings.TrimPrefix(o.fieldSelector, ","), o.limit, o.token}))
		if err != nil {
			return nil, fromHost(err)
		}
		var page struct {
			Items    []json.RawMessage
			Continue string
		}
		if err := json.Unmarshal(encoded, &page); err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			found = append(found, item)
		}
		if o.token = page.Continue; o.token == "" || o.limit > 0 {
			return found, nil
		}
	}
}
