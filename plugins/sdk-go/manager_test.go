package davit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"davit.dev/sdk/internal/host"
)

func TestWatchesImplyTheirPermissionsAndIndexes(t *testing.T) {
	m, _ := setUp(t)
	m.Cache(&Widget{}, CacheOptions{Namespace: "a"})
	NewControllerManagedBy(m).For(&Widget{}, OnFields("spec")).
		Watches(&Widget{}, EnqueueNamingItAt("spec.parent")).Permit(&Widget{}, Scale).Complete(nil)
	got := strings.ReplaceAll(string(m.describe()), `"apiVersion":"example.com/v1",`, "")
	for _, want := range []string{
		`{"kind":{"kind":"Widget"},"verbs":["read"],"namespace":"a"}`,
		`{"kind":{"kind":"Widget/scale"},"verbs":["patch"]}`,
		`"watches":[{"kind":{"kind":"Widget"},"namespace":"a","indexes":[["/spec/parent"]]}]`,
		`"keys":"itself","fields":["/spec"]`,
		`"keys":{"namingItAt":"/spec/parent"}`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestAnOutcomeKeepsTheClassOfAWrappedError(t *testing.T) {
	outcomeOf := func(err error) host.Outcome {
		m, _ := setUp(t)
		NewControllerManagedBy(m).For(&Widget{}).Complete(ReconcilerFunc(func(context.Context, Request) (Result, error) {
			return Result{}, err
		}))
		return m.reconcile(refOf(&Widget{}))
	}
	got := outcomeOf(fmt.Errorf("saving: %w", &Error{Denied, "Held", "no", time.Second}))
	if got.Terminal || *got.Err != (host.Error{Kind: uint8(Denied), Reason: "Held", Message: "saving: no", RetryAfter: time.Second}) {
		t.Errorf("got %+v", got.Err)
	}
	got = outcomeOf(TerminalError(errors.New("own")))
	if !got.Terminal || *got.Err != (host.Error{Kind: uint8(Invalid), Reason: "Invalid", Message: "own"}) {
		t.Errorf("got %+v", got.Err)
	}
}

type testSettings struct {
	Resync time.Duration `setting:"resync" default:"2m"`
	Count  int           `setting:"count,required"`
}

func (s *testSettings) Validate() error {
	if s.Count == 0 {
		return errors.New("count must not be 0")
	}
	return nil
}

func TestSettingsAreTypedAndChecked(t *testing.T) {
	m, _ := setUp(t)
	var settings testSettings
	m.Settings(&settings)
	must(t, m.check([]byte(`{"resync":1500,"count":2}`)))
	if settings != (testSettings{1500 * time.Millisecond, 2}) {
		t.Errorf("got %+v", settings)
	}
	if m.check([]byte(`{"count":0}`)) == nil {
		t.Error("Validate was not heeded")
	}
}

func TestWebhooksMutateAndValidate(t *testing.T) {
	m, _ := setUp(t)
	AddDefaulter(m, func(_ context.Context, widget *Widget) error {
		widget.Spec.Size = max(widget.Spec.Size, 1)
		return nil
	})
	AddValidator(m, func(_ context.Context, old, current *Widget) error {
		if old != nil && current.Spec.Size < old.Spec.Size {
			return field.Forbidden(field.NewPath("spec", "size"), "cannot shrink")
		}
		return nil
	})
	for request, want := range map[string]string{
		`"mutating":true,"object":{"spec":{"other":1}}`:                `{"patch":{"spec":{"size":1}},"verdict":"allow"}`,
		`"object":{"spec":{"size":1}},"oldObject":null`:                `{"verdict":"allow"}`,
		`"object":{"spec":{"size":1}},"oldObject":{"spec":{"size":2}}`: `{"field":"spec.size","message":"Forbidden: cannot shrink","reason":"FieldValueForbidden","verdict":"invalid"}`,
	} {
		if got := m.review([]byte(`{"kind":{"group":"example.com","kind":"Widget"},` + request + `}`)); string(got) != want {
			t.Errorf("%s gives %s", request, got)
		}
	}
}
