package patch

import (
	"encoding/json"
	"testing"
)

type partial struct {
	Status    status   `json:"status,omitzero"`
	Reference *named   `json:"reference"`
	Items     []status `json:"items,omitempty"`
	List      []named  `json:"list"`
	Big       int64    `json:"big"`
}

type status struct {
	SKU    string `json:"sku,omitempty"`
	Totals struct {
		Count int `json:"count,omitempty"`
	} `json:"totals,omitzero"`
}

type named struct {
	Name string `json:"name"`
	N    int    `json:"n,omitempty"`
}

func TestAPatchHoldsOnlyTheEdit(t *testing.T) {
	for promise, c := range map[string]struct {
		stored string
		edit   func(*partial)
		want   string
	}{
		"no edit gives no patch, whatever zero values the type adds": {
			`{"other":1}`, func(*partial) {}, `{}`,
		},
		"emptying the last known field removes only that field": {
			`{"status":{"sku":"a","state":"Reserved"}}`,
			func(p *partial) { p.Status.SKU = "" },
			`{"status":{"sku":null}}`,
		},
		"the same holds at any depth": {
			`{"status":{"totals":{"count":2,"other":1}}}`,
			func(p *partial) { p.Status.Totals.Count = 0 },
			`{"status":{"totals":{"count":null}}}`,
		},
		"a pointer that is set to nil goes whole, and takes nothing else with it": {
			`{"reference":{"name":"a","uid":"1"},"status":{"sku":"a","state":"Reserved"}}`,
			func(p *partial) { *p = partial{} },
			`{"reference":null,"status":{"sku":null}}`,
		},
		"an element without an identity keeps what the type lacks": {
			`{"items":[{"x":1,"totals":{"count":2,"y":1}},{"x":2,"totals":{"y":2}}]}`,
			func(p *partial) { p.Items[0].Totals.Count, p.Items[1].Totals.Count = 1, 3 },
			`{"items":[{"totals":{"count":1,"y":1},"x":1},{"totals":{"count":3,"y":2},"x":2}]}`,
		},
		"unknown fields follow their elements through edits and reordering": {
			`{"list":[{"name":"a","n":1,"x":"A"},{"name":"b","x":"B"},{"name":"c","x":"C"}]}`,
			func(p *partial) { p.List = []named{{Name: "c"}, {Name: "d"}, {Name: "a", N: 2}} },
			`{"list":[{"name":"c","x":"C"},{"name":"d"},{"n":2,"name":"a","x":"A"}]}`,
		},
		"large integers stay exact": {
			`{"big":9007199254740992}`, func(p *partial) { p.Big++ }, `{"big":9007199254740993}`,
		},
	} {
		var object partial
		if err := json.Unmarshal([]byte(c.stored), &object); err != nil {
			t.Fatal(err)
		}
		c.edit(&object)
		patch, err := Of([]byte(c.stored), &object)
		if got, _ := json.Marshal(patch); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", promise, got, err, c.want)
		}
	}
}
