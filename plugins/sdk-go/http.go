package davit

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"davit.dev/sdk/internal/host"
)

// PermitHTTP allows requests with these methods to an origin such as https://example.org. The origin may refer to a
// setting as $(name).
func (m *Manager) PermitHTTP(origin string, methods ...string) {
	m.http = append(m.http, document{"origin": origin, "methods": append([]string{}, methods...)})
}

// HTTPRequest is a request to a server other than a BMC.
type HTTPRequest struct {
	// Method is GET if it is empty. Any other is an effect, which Policies can refuse.
	Method string
	URL    string
	Header map[string]string
	Body   []byte
	// Secret names a Secret on which the plugin has the verb Use. The host fills in Authorization from it.
	Secret ObjectKey
	// Scheme is Basic, for the Secret's username and password, or another for its token. The default is Bearer.
	Scheme string
}

// Response is the reply of a server or of a BMC.
type Response struct {
	StatusCode int
	Body       []byte
	headers    []host.Header
}

func responseOf(reply host.Reply) *Response {
	return &Response{reply.Status, reply.Body, reply.Headers}
}

// Header returns the first value of a header, such as ETag or Location, or "".
func (r *Response) Header(name string) string {
	for _, header := range r.headers {
		if strings.EqualFold(header[0], name) {
			return header[1]
		}
	}
	return ""
}

// Decode reads the body as JSON.
func (r *Response) Decode(into any) error { return json.Unmarshal(r.Body, into) }

// Fetch sends a request to an origin that PermitHTTP names, and returns the response whatever its status. The host
// follows no redirect.
func Fetch(_ context.Context, request HTTPRequest) (*Response, error) {
	headers := []host.Header{}
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		headers = append(headers, host.Header{name, request.Header[name]})
	}
	fetch := document{"method": cmp.Or(request.Method, "GET"), "url": request.URL, "headers": headers}
	if request.Secret.Name != "" {
		secret := objectRef{kind{"v1", "Secret"}, request.Secret.Namespace, request.Secret.Name}
		fetch["authorization"] = document{"secret": secret, "scheme": cmp.Or(request.Scheme, "Bearer")}
	}
	reply, err := host.Call().Fetch(encode(fetch), request.Body)
	if err != nil {
		return nil, fromHost(err)
	}
	return responseOf(reply), nil
}
