package metal

import (
	"errors"
	"testing"

	davit "davit.dev/sdk"
)

func TestTheObjectsSchemeWinsOverTheSettingAndIPv6GetsBrackets(t *testing.T) {
	for _, c := range []struct {
		host, scheme string
		insecure     bool
		want         string
	}{
		{"192.0.2.1", "", true, "http://192.0.2.1:443"},
		{" bmc.example ", "", false, "https://bmc.example:443"},
		{"2001:db8::1", "https", true, "https://[2001:db8::1]:443"},
		{"[2001:db8::1]", "http", false, "http://[2001:db8::1]:443"},
	} {
		if got, err := originOf(c.host, Protocol{Port: 443, Scheme: c.scheme}, c.insecure); got != c.want {
			t.Errorf("%q gives %q, %v", c.host, got, err)
		}
	}
}

func TestAnAddressCannotChangeTheMeaningOfTheURL(t *testing.T) {
	for _, host := range []string{"", "a@b", "a/b", "a#", "a:80", "10.1", "010.0.0.1", "192.0.2.256", "0x7f000001", "2001:db8::1%a/b"} {
		_, err := originOf(host, Protocol{Port: 443}, true)
		if cause, ok := errors.AsType[*davit.Error](err); !ok || cause.Reason != "InvalidAddress" {
			t.Errorf("%q gives %v", host, err)
		}
	}
}

func TestAnnotationsChooseTLSAndTheProtocolMustBeKnown(t *testing.T) {
	access := InlineBMC{"bmc.example", Protocol{Name: "Redfish", Port: 443}, LocalRef{"login"}}
	target, err := targetOf(access, map[string]string{certificatePin: "ab", legacyTLS: " True "}, false)
	if err != nil || *target.CertificateSHA256 != "ab" || !target.LegacyTLS || target.Login.GetName() != "login" {
		t.Errorf("got %+v, %v", target, err)
	}
	access.Protocol.Name = "IPMI"
	if _, err := targetOf(access, nil, false); err == nil {
		t.Error("IPMI was accepted")
	}
}
