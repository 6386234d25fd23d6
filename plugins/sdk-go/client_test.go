package davit

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/sdk/internal/host"
)

func TestUpdatesSendOnlyTheirOwnChangesOnConditionOfTheVersion(t *testing.T) {
	m, fake := setUp(t, storedWidget("a", "1", 1), storedWidget("a", "2", 2), storedWidget("a", "3", 2))
	c, ctx, widget := m.GetClient(), t.Context(), &Widget{}
	must(t, c.Get(ctx, ObjectKey{Name: "a"}, widget))
	must(t, c.Update(ctx, widget))
	widget.Spec.Size = 2
	must(t, c.Status().Update(ctx, widget))
	must(t, c.Update(ctx, widget))
	widget.Status.Phase = "Done"
	must(t, c.Status().Update(ctx, widget))
	fake.expect(t, "cached a",
		`patch {"metadata":{"resourceVersion":"1"},"spec":{"size":2}} {"status":false}`,
		`patch {"metadata":{"resourceVersion":"2"},"status":{"phase":"Done"}} {"status":true}`)
}

func TestAReplyWithOnlyTheIdentityLeavesTheRestOfTheObject(t *testing.T) {
	m, _ := setUp(t, `{"metadata":{"name":"a-xyz","uid":"u","resourceVersion":"1"}}`)
	widget := &Widget{}
	widget.GenerateName, widget.Spec.Size = "a-", 3
	must(t, m.GetClient().Create(t.Context(), widget))
	if widget.Name != "a-xyz" || widget.UID != "u" || widget.Spec.Size != 3 {
		t.Errorf("got %+v", widget)
	}
}

func TestApimachineryRecognizesTheErrors(t *testing.T) {
	m, fake := setUp(t)
	c, widget := m.GetClient(), &Widget{}
	if err := c.Get(t.Context(), ObjectKey{Name: "a"}, widget); !apierrors.IsNotFound(err) || IgnoreNotFound(err) != nil {
		t.Errorf("a missing object gives %v", err)
	}
	fake.refusal = &host.Error{Kind: uint8(Conflict)}
	if err := c.Patch(t.Context(), widget, []byte("{}")); !apierrors.IsConflict(err) {
		t.Errorf("a conflict gives %v", err)
	}
	if err := c.Create(t.Context(), widget); !apierrors.IsAlreadyExists(err) {
		t.Errorf("a second creation gives %v", err)
	}
}

func TestAListPassesOverAnUnreadableObjectUnlessItIsStrict(t *testing.T) {
	m, fake := setUp(t, storedWidget("a", "1", "large"), storedWidget("b", "1", 1))
	var widgets []Widget
	must(t, m.GetClient().List(t.Context(), &widgets))
	fake.expect(t, "unreadable a 1")
	if len(widgets) != 1 || widgets[0].Name != "b" {
		t.Errorf("got %+v", widgets)
	}
	if err := m.GetClient().List(t.Context(), &widgets, Strict{}); !IsKind(err, Invalid) {
		t.Errorf("a strict list gives %v", err)
	}
}

func TestALiveListFollowsPagesUnlessItHasALimit(t *testing.T) {
	first := `{"items":[` + storedWidget("a", "1", 1) + `],"continue":"next"}`
	m, fake := setUp(t, first, `{"items":[`+storedWidget("b", "1", 1)+`],"continue":null}`, first)
	var list WidgetList
	must(t, m.GetAPIReader().List(t.Context(), &list, MatchingFields{"spec.x": "a,b"}))
	if len(list.Items) != 2 || list.Continue != "" {
		t.Errorf("got %+v", list)
	}
	must(t, m.GetAPIReader().List(t.Context(), &list, Limit(1)))
	if len(list.Items) != 1 || list.Continue != "next" {
		t.Errorf("got %+v", list)
	}
	fake.expect(t, `list {"fieldSelector":"spec.x=a\\,b"}`, `list {"fieldSelector":"spec.x=a\\,b","continue":"next"}`, `list {"limit":1}`)
}

func TestAnObjectOfAPageIsReadAgainBeforeItIsUpdated(t *testing.T) {
	m, fake := setUp(t, `{"items":[`+storedWidget("a", "1", 1)+`]}`, storedWidget("a", "2", 5))
	var list WidgetList
	must(t, m.GetAPIReader().List(t.Context(), &list, Limit(1)))
	if err := m.GetClient().Update(t.Context(), &list.Items[0]); !IsKind(err, Conflict) {
		t.Errorf("got %v", err)
	}
	fake.expect(t, `list {"limit":1}`, "get a")
}
