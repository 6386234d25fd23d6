package davit

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/sdk/internal/host"
)

type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Size int `json:"size"`
	} `json:"spec"`
	Status struct {
		Phase string `json:"phase,omitempty"`
	} `json:"status,omitzero"`
}

type WidgetList struct {
	metav1.ListMeta
	Items []Widget
}

func storedWidget(name, version string, size any) string {
	const format = `{"metadata":{"name":%q,"uid":"u","resourceVersion":%q,"creationTimestamp":"2030-01-01T00:00:00Z"},"spec":{"size":%#v,"other":1}}`
	return fmt.Sprintf(format, name, version, size)
}

// fakeHost records requests, and answers them with its replies in order. An empty reply is a missing object.
type fakeHost struct {
	host.Imports
	replies, requests []string
	refusal           *host.Error
}

func setUp(t *testing.T, replies ...string) (*Manager, *fakeHost) {
	fake := &fakeHost{replies: replies}
	host.Connected = fake
	t.Cleanup(func() { host.Connected = nil; clear(originals) })
	m := NewManager(Options{Name: "test"})
	m.Register(&Widget{}, "example.com/v1")
	return m, fake
}

func (f *fakeHost) answer(format string, args ...any) (reply []byte, refusal *host.Error) {
	f.requests = append(f.requests, fmt.Sprintf(format, args...))
	if len(f.replies) > 0 {
		reply, f.replies = append(reply, f.replies[0]...), f.replies[1:]
	}
	return reply, f.refusal
}

func (f *fakeHost) expect(t *testing.T, requests ...string) {
	t.Helper()
	if !slices.Equal(f.requests, requests) {
		t.Errorf("got  %#q\nwant %#q", f.requests, requests)
	}
}

func (f *fakeHost) CacheGet(r host.Ref) ([]byte, *host.Error) { return f.answer("cached %s", r.Name) }

func (f *fakeHost) Get(r host.Ref) ([]byte, *host.Error) { return f.answer("get %s", r.Name) }

func (f *fakeHost) CacheFind([]byte) (found [][]byte, _ *host.Error) {
	for _, reply := range f.replies {
		found = append(found, []byte(reply))
	}
	return found, nil
}

func (f *fakeHost) ReportUnreadable(r host.Ref, version, _ string) {
	f.requests = append(f.requests, "unreadable "+r.Name+" "+version)
}

func (f *fakeHost) ListPage(_, options []byte) ([]byte, *host.Error) {
	return f.answer("list %s", options)
}

func (f *fakeHost) Create(r host.Ref, _ []byte) ([]byte, *host.Error) {
	return f.answer("create %s", r.Name)
}

func (f *fakeHost) Patch(_ host.Ref, patch, options []byte) ([]byte, *host.Error) {
	return f.answer("patch %s %s", patch, options)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
