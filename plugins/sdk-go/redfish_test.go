package davit

import (
	"testing"

	"davit.dev/sdk/internal/host"
)

func TestARefusalQuotesTheBMC(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":{"message":"x","@Message.ExtendedInfo":[{"Message":"Busy."},{"MessageId":"Base.Wait"}]}}`: "Busy. Base.Wait",
		`{"@Message.ExtendedInfo":{"MessageID":"Base.Wait"}}`:                                               "Base.Wait",
		`{"error":{"message":"Later."}}`:                                                                    "Later.",
		`<html>`:                                                                                            "no reason given",
	} {
		_, err := judge("GET /a", host.Reply{Status: 503, Body: []byte(body)}, nil)
		if !IsKind(err, Unreachable) || err.Error() != "the BMC answered GET /a with 503: "+want {
			t.Errorf("%s gives %v", body, err)
		}
	}
}
