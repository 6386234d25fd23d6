package metal

import (
	"fmt"
	"net/netip"
	"strings"

	davit "davit.dev/sdk"
)

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

func originOf(host string, protocol Protocol, insecure bool) (string, error) {
	invalid := func(format string, value any) (string, error) {
		return "", davit.Errorf(davit.Invalid, "InvalidAddress", format, value)
	}
	scheme := protocol.Scheme
	switch {
	case scheme == "" && insecure:
		scheme = "http"
	case scheme == "":
		scheme = "https"
	case scheme != "http" && scheme != "https":
		return invalid("the scheme %q is neither http nor https", scheme)
	}
	if protocol.Port < 1 || protocol.Port > 65535 {
		return invalid("the port %d is not between 1 and 65535", protocol.Port)
	}
	host = strings.TrimSpace(host)
	address, err := netip.ParseAddr(strings.TrimRight(strings.TrimLeft(host, "["), "]"))
	switch {
	case err == nil && address.Zone() == "":
		return scheme + "://" + netip.AddrPortFrom(address, uint16(protocol.Port)).String(), nil
	case isHostName(host):
		return fmt.Sprintf("%s://%s:%d", scheme, host, protocol.Port), nil
	}
	return invalid("%q is neither an IP address nor a host name", host)
}

// isHostName refuses 10.1, 010.0.0.1 and 0x7f.1, which URL parsers read as addresses, and not the intended ones.
func isHostName(host string) bool {
	name := strings.TrimRight(host, ".")
	lastLabel := name[strings.LastIndex(name, ".")+1:]
	return strings.Trim(host, letters+"0123456789-._") == "" && strings.IndexAny(lastLabel, letters) == 0
}
