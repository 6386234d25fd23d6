"""The contract's JSON documents. Generated from wit/schemas by `make generate`."""

from typing import Any, Literal, NotRequired, TypedDict


class Kind(TypedDict):
    """A Kubernetes kind at one API version."""

    apiVersion: str
    """The API group and version, such as `apps/v1`, or `v1` for the core group."""
    kind: str
    """The kind's name, such as `ConfigMap`."""


Operation = Literal["CREATE", "UPDATE", "DELETE"]
"""The operation of a Kubernetes admission request."""


class AdmissionRule(TypedDict):
    """Asks the host to serve a webhook for a kind."""

    kind: Kind
    """The kind whose objects the plugin's `admission` export reviews."""
    operations: list[Operation]
    """The operations on those objects that the plugin reviews."""


class ObjectRef(TypedDict):
    """Names one Kubernetes object, which need not exist."""

    kind: Kind
    """The object's kind and API version."""
    name: str
    """The object's name."""
    namespace: NotRequired[str | None]
    """The object's namespace, which is absent for a cluster-scoped kind."""


class Authorization(TypedDict):
    """Tells the host to fill in the `Authorization` header from a Secret, whose contents the plugin never sees."""

    scheme: str
    """The authentication scheme. `Basic` takes the Secret's `username` and `password`. Any other scheme, such as
    `Bearer`, takes its `token`."""
    secret: ObjectRef
    """The Secret, on which the manifest must have the verb `use`."""


class Repository(TypedDict):
    """One repository of an OCI registry."""

    path: str
    """The repository's path in the registry, such as `team/os`."""
    pullSecret: NotRequired[ObjectRef | None]
    """A Secret with the key `.dockerconfigjson`, on which the manifest must have the verb `use`."""
    registry: str
    """The registry's host name, with `:port` if it has one. The manifest's `registries` must list it."""


class SourceRepository(TypedDict):
    """A repository that has the blob under its digest."""

    repository: Repository


Encoding = Literal["text", "base64"]
"""The way in which a credential is written in its field."""


class SecretField(TypedDict):
    """One field of an object that contains credentials."""

    encoding: Encoding
    """The encoding of the field's value."""
    pointer: str
    """The JSON pointer to the field, such as `/data/password`."""


class CredentialsRef(TypedDict):
    """Locates a user name and a password in a Kubernetes object. The host reads them, and the plugin never sees
    them."""

    object: ObjectRef
    """The object that contains the credentials, on which the manifest must have the verb `use`."""
    password: list[SecretField]
    """The fields that may contain the password, of which the first one present is used."""
    username: list[SecretField]
    """The fields that may contain the user name, of which the first one present is used. Each must be named `user`
    or `username`, ignoring case and punctuation, because BMCs repeat user names in their replies."""


class WebFile(TypedDict):
    """A file on a web server."""

    login: NotRequired[CredentialsRef | None]
    """A login for Basic authentication, which goes only to the URL's own origin."""
    url: str
    """The file's URL. The manifest's `registries` must list its host, and that of every redirect."""


class SourceFile(TypedDict):
    """A URL that serves the blob."""

    file: WebFile


Source = SourceRepository | SourceFile
"""The place from which the host downloads a blob."""


class Blob(TypedDict):
    """A file with a known digest, such as a layer of an image."""

    digest: str
    """The file's digest, as `sha256:` and 64 hexadecimal digits in lower case."""
    size: int
    """The file's size in bytes."""
    source: Source
    """The place that has the file."""


class Overlay(TypedDict):
    """Text that is sent in place of as many bytes of a blob."""

    offset: int
    """The position of the first byte that is replaced."""
    text: str
    """The text, of at most 4,096 bytes. It must end within the blob."""


class BlobBody(TypedDict):
    """The body of an HTTP response that the host streams from a blob."""

    blob: Blob
    """The blob to send."""
    overlay: NotRequired[Overlay | None]
    """A part of the blob to replace, such as a kernel command line inside an ISO."""


class BmcTarget(TypedDict):
    """A BMC's address and the place where the host finds its credentials, as `redfish.bmc.open` takes them."""

    certificateSha256: NotRequired[str | None]
    """The SHA-256 fingerprint of the only TLS certificate to accept, in hex. Colons are allowed."""
    credentials: NotRequired[CredentialsRef | None]
    """The location of the user name and the password. Without credentials, only the service root can be read."""
    legacyTls: NotRequired[bool]
    """Also allows TLS 1.0 and 1.1, RSA key exchange, CBC ciphers and short keys, which are all that old BMCs offer."""
    origin: str
    """The BMC's address as `http://host:port` or `https://host:port`, with an IPv6 address in brackets."""


class SecretRef(TypedDict):
    """Locates one secret value in a Kubernetes object, as `secrets.fingerprint` takes it."""

    fields: list[SecretField]
    """The fields that may contain the value, of which the first one present is used."""
    object: ObjectRef
    """The object that contains the value, on which the manifest must have the verb `use`."""


class BodySecret(TypedDict):
    """A secret that the host puts into a request's body."""

    placeholder: str
    """The text that stands for the secret. It is replaced wherever it is part of a string value, but not in a name."""
    secret: SecretRef
    """The location of the secret."""


class KeysReferencedAt(TypedDict):
    """Queues the object that the changed object names in a `{namespace, name}` reference at this JSON pointer. A
    reference without a namespace means the changed object's namespace."""

    referencedAt: str


class KeysNamingItAt(TypedDict):
    """Queues the controller's objects that have the changed object's name at this JSON pointer. The watch of the
    controller's kind must have an index on that pointer alone."""

    namingItAt: str


class KeysNamed(TypedDict):
    """Queues this key, which must be one of the controller's standing keys."""

    named: str


Keys = Literal["itself", "owner"] | KeysReferencedAt | KeysNamingItAt | KeysNamed
"""The way in which a trigger derives a controller's keys from a changed object."""


class Trigger(TypedDict):
    """Maps a change to a watched object to the keys that a controller should reconcile. Both the object's old state
    and its new state are mapped."""

    fields: NotRequired[list[str]]
    """JSON pointers into the changed object. If there are any, an update counts only when one of those fields
    changes. Creations and deletions always count, also a deletion that waits for finalizers."""
    keys: Keys
    """The way in which keys are derived from the changed object."""
    kind: Kind
    """The watched kind whose changes count."""


class Controller(TypedDict):
    """A work queue whose keys the host passes to the plugin's `reconciler` export. Every object of the kind is
    reconciled once at the start, and after that as the triggers say."""

    concurrencySetting: NotRequired[str | None]
    """The name of a number setting whose value, if it has one, lowers the host's limit on concurrent reconciles."""
    finalizer: NotRequired[str | None]
    """The finalizer that the controller puts on its objects. The host uses it to report the objects whose deletion
    would be blocked while the plugin does not run."""
    kind: Kind
    """The kind that the controller's keys name."""
    onVersions: NotRequired[str | None]
    """A standing key to queue whenever any plugin sets an operand's version, unless that key's own reconcile set it."""
    serial: NotRequired[bool]
    """Limits the controller to one reconcile at a time, whatever the key."""
    standing: NotRequired[list[str]]
    """Fixed keys, for work that belongs to no single object. If there are any, they are reconciled at the start in
    place of the kind's objects. No objects with these names need exist."""
    triggers: list[Trigger]
    """The changes that put keys into the queue."""


class DnsDataA(TypedDict):
    """An IPv4 address."""

    A: str


class DnsDataAAAA(TypedDict):
    """An IPv6 address."""

    AAAA: str


class DnsDataCNAME(TypedDict):
    """The absolute name for which the record's owner is an alias."""

    CNAME: str


class DnsDataPTR(TypedDict):
    """The absolute name that a reverse lookup yields."""

    PTR: str


class DnsDataTXT(TypedDict):
    """One string of at most 255 bytes."""

    TXT: str


class DnsDataSRVValue(TypedDict):
    port: int
    """The port that the service listens on."""
    priority: int
    """The target's rank. Clients try the lowest number first."""
    target: str
    """The absolute name of the host that offers the service."""
    weight: int
    """The target's share of the traffic, among targets of the same priority."""


class DnsDataSRV(TypedDict):
    """The location of a service."""

    SRV: DnsDataSRVValue


class DnsDataSOAValue(TypedDict):
    expire: int
    """The seconds after which a secondary server that cannot refresh stops answering."""
    mailbox: str
    """The administrator's mail address, written as an absolute name."""
    minimum: int
    """The seconds for which a client may cache a negative answer."""
    refresh: int
    """The seconds between two refreshes by a secondary server."""
    retry: int
    """The seconds that a secondary server waits after a failed refresh."""
    serial: int
    """The version of the zone."""
    server: str
    """The absolute name of the zone's primary name server."""


class DnsDataSOA(TypedDict):
    """The start of a zone of authority."""

    SOA: DnsDataSOAValue


DnsData = DnsDataA | DnsDataAAAA | DnsDataCNAME | DnsDataPTR | DnsDataTXT | DnsDataSRV | DnsDataSOA
"""The type and contents of a DNS record."""


class DnsRecord(TypedDict):
    """One DNS resource record."""

    data: DnsData
    """The record's type and contents."""
    name: NotRequired[str | None]
    """The absolute name that owns the record. If absent, the owner is the name that was asked for."""
    ttl: int
    """The number of seconds for which a client may cache the record."""


class DnsAnswerNoSuchNameValue(TypedDict):
    authority: list[DnsRecord]
    """The records of the reply's authority section, usually the zone's SOA."""


class DnsAnswerNoSuchName(TypedDict):
    """The name is in the plugin's zone, but does not exist (NXDOMAIN)."""

    noSuchName: DnsAnswerNoSuchNameValue


class DnsAnswerNoDataValue(TypedDict):
    authority: list[DnsRecord]
    """The records of the reply's authority section, usually the zone's SOA."""


class DnsAnswerNoData(TypedDict):
    """The name exists, but has no record of the type that was asked for."""

    noData: DnsAnswerNoDataValue


class DnsAnswerFoundValue(TypedDict):
    additional: list[DnsRecord]
    """The records of the reply's additional section. The host drops them first if the reply is too large."""
    answers: list[DnsRecord]
    """The records of the reply's answer section."""


class DnsAnswerFound(TypedDict):
    """The name has records. If an answer to an A or AAAA question ends in a CNAME, the host resolves its target too."""

    found: DnsAnswerFoundValue


DnsAnswer = Literal["foreign"] | DnsAnswerNoSuchName | DnsAnswerNoData | DnsAnswerFound
"""A plugin's answer to a DNS question, as `dns-zone.answer` returns it."""


class DnsQuestion(TypedDict):
    """A DNS question, as the host passes it to `dns-zone.answer`."""

    labels: list[str]
    """The labels of the name that is asked for, in lower case and from left to right."""
    type: int
    """The number of the record type that is asked for, such as 1 for A or 28 for AAAA. Any number may occur."""


class DnsServer(TypedDict):
    """A DNS server that the host runs, and whose questions the plugin's `dns-zone` export answers. Every field may
    refer to a setting as `$(name)`."""

    address: str
    """The address to listen on, with both UDP and TCP: `ip:port`, or `:port` for every interface."""
    network: str
    """The IP family to listen on: `tcp4`, `tcp6`, or `tcp` for both."""
    recursion: str
    """`"true"` forwards questions about names outside the plugin's zone to the upstreams, and `"false"` refuses
    them."""
    upstreams: str
    """The DNS servers to forward to, as `ip` or `ip:port`, separated by commas."""


class EachItemValue(TypedDict):
    labels: dict[str, str]
    list: str


class EachItem(TypedDict):
    """A series for each item of the list at the pointer `list`. The pointers of these further labels start at the
    item."""

    item: EachItemValue


class EachStateValue(TypedDict):
    field: str
    label: str
    values: list[str]


class EachState(TypedDict):
    """A series for each of `values`, under this label. It is 1 for the value at the pointer `field`, and otherwise
    0."""

    state: EachStateValue


Each = EachItem | EachState
"""The way in which one object gets several series."""


Method = Literal["GET", "POST", "PATCH", "PUT", "DELETE"]
"""An HTTP method."""


class Fetch(TypedDict):
    """An HTTP request without its body, as `http-client.fetch` takes it."""

    authorization: NotRequired[Authorization | None]
    """The Secret from which the host fills in the `Authorization` header."""
    headers: NotRequired[list[tuple[str, str]]]
    """The request's headers, as pairs of a name and a value."""
    method: Method
    """The request's method. Any method but GET is an effect, which only the leader sends and which Policies can
    refuse."""
    url: str
    """The absolute URL. One of the manifest's `http` rules must allow its origin."""


class Flag(TypedDict):
    """How a bundled plugin's setting behaves as a flag of the operator."""

    defaultFile: NotRequired[str | None]
    """For a file setting that is not given: the path to read, if it exists."""
    enablesPlugin: NotRequired[bool]
    """Keeps the plugin off while the setting, which must be required, has no value."""
    repeatable: NotRequired[bool]
    """Lets the flag be given several times. The plugin receives the values as lines."""
    setting: str
    """The name of one of the manifest's settings."""


class FormFile(TypedDict):
    """The part of a multipart form that holds a blob. Both names take letters, digits, `.`, `_` and `-`."""

    fileName: str
    """The file's name, by which some BMCs tell what kind of image it is."""
    part: str
    """The part's name, such as `UpdateFile`."""


class FromObjects(TypedDict):
    """A series for each cached object of a kind, whose value is 1."""

    each: NotRequired[Each | None]
    """Gives an object several series."""
    kind: Kind
    """A watched kind that the plugin may read, and that holds no secrets."""
    labels: dict[str, str]
    """The labels, each with a JSON pointer to its value in the object."""


class HttpRule(TypedDict):
    """Allows the plugin to send HTTP requests to any path at one origin."""

    methods: list[Method]
    """The methods that the plugin may use."""
    origin: str
    """The origin as `scheme://host`, with `:port` unless that is the scheme's default. May refer to a setting as
    `$(name)`."""


class Informer(TypedDict):
    """Asks the host to pass every change to a watched kind to the plugin's `informer` export."""

    kind: Kind
    """The watched kind whose changes are passed on."""
    name: str
    """The name that the host passes with each event: 1 to 63 lower-case letters, digits and dashes, unique among the
    plugin's informers."""


ListOptions = TypedDict(
    "ListOptions",
    {"continue": NotRequired[str | None], "fieldSelector": NotRequired[str], "limit": NotRequired[int | None]},
)
"""The options of `cluster.list-page`."""


Verb = Literal["read", "create", "patch", "patch-status", "delete", "use"]
"""An action on Kubernetes objects. `read` covers get, list and watch. `use` lets the host log in with an
object's contents on the plugin's behalf, without showing them to the plugin."""


class ObjectRule(TypedDict):
    """Allows the plugin some verbs on the objects of a kind."""

    kind: Kind
    """The kind, at any of its versions. `*` as the `apiVersion` or the `kind` matches any, but never allows a write
    to Davit's own kinds or to their CustomResourceDefinitions. `Deployment/scale` and `Pod/eviction` name
    subresources."""
    namespace: NotRequired[str | None]
    """The only namespace in which the rule applies, or absent for all. May refer to a setting as `$(name)`."""
    verbs: list[Verb]
    """The actions that are allowed."""


class Listener(TypedDict):
    """An HTTP server without TLS that the host runs, and whose requests the plugin's `http-handler` export answers."""

    address: str
    """The address to listen on: `host:port`, or `:port` for every interface. May refer to a setting as `$(name)`."""
    maxBodyBytes: int
    """The size of the largest request body to accept. The host accepts at most 1 MiB."""
    name: str
    """The name that the host passes with each request."""
    writes: NotRequired[list[ObjectRule]]
    """The only writes to Kubernetes objects that a request may cause, and the only objects that it may `use`. A
    request can never reach a BMC."""


class Recorded(TypedDict):
    """The series of a metric that the plugin records. The host keeps them only in memory."""

    labels: list[str]
    """The names of the labels. The host limits the series for each value of the first, so put the machine there."""
    lifetimeMs: NotRequired[int | None]
    """How long a series is shown after its last sample, in milliseconds. If absent, it stays."""


class MetricSourceGauge(TypedDict):
    """Each sample of `metrics.record` sets its series."""

    gauge: Recorded


class MetricSourceCounter(TypedDict):
    """Each sample of `metrics.record` adds to its series."""

    counter: Recorded


class MetricSourceObjects(TypedDict):
    """The host derives a gauge from a cache at each scrape, without calling the plugin."""

    objects: FromObjects


MetricSource = MetricSourceGauge | MetricSourceCounter | MetricSourceObjects
"""Where a metric's series come from."""


class Metric(TypedDict):
    """A metric of the plugin's own."""

    help: str
    """One line that explains the metric."""
    name: str
    """The metric's name in Prometheus. The host appends `_total` to a counter's."""
    source: MetricSource
    """Where the metric's series come from."""


class RedfishRule(TypedDict):
    """Allows the plugin to send one method to the matching Redfish paths of any BMC."""

    method: Method
    """The method that is allowed."""
    path: str
    """The pattern for paths, which is compared segment by segment, ignoring case. `*` matches one segment, and a
    final `**` any number of them."""


SettingType = Literal["text", "boolean", "number", "duration", "file"]
"""The type of a setting's value."""


class Setting(TypedDict):
    """A value that the administrator configures for a plugin. A bundled plugin's settings are also flags of the
    operator."""

    default: NotRequired[str | None]
    """The text to use if the administrator gives none. It may refer to earlier settings as `$(name)`, and is ignored
    if one of those has no value."""
    env: NotRequired[str | None]
    """The name of an environment variable of the operator. If it is set, its value takes the place of the default."""
    help: str
    """One line that explains the setting to the administrator."""
    name: str
    """The setting's name: 1 to 63 lower-case letters, digits and dashes."""
    required: NotRequired[bool]
    """Keeps the plugin from starting until the setting has a value."""
    type: SettingType
    """The type of the value, which decides how its text is parsed."""


class SettingWarning(TypedDict):
    """A value of a setting that works, but that an administrator should know to be risky."""

    message: str
    """The warning, which should say what the risk is and how to avoid it."""
    setting: str
    """The name of one of the manifest's settings."""
    value: Any
    """The risky value, as the plugin receives it."""


class Requirement(TypedDict):
    """A requirement on one label."""

    key: str
    """The label's name."""
    operator: str
    """The test that the label must pass: In, NotIn, Exists or DoesNotExist."""
    values: NotRequired[list[str]]
    """The values to compare the label with. In and NotIn need at least one, and the other operators take none."""


class Selector(TypedDict):
    """Selects objects by label. Every part must match, so an empty selector matches everything."""

    matchExpressions: NotRequired[list[Requirement]]
    """Requirements on labels, all of which must be met."""
    matchLabels: NotRequired[dict[str, str]]
    """Labels that must have exactly these values."""


class Watch(TypedDict):
    """A cache of one kind's objects. The host fills it before the plugin's first call, and keeps it current."""

    indexes: NotRequired[list[list[str]]]
    """The cache's indexes. Each is the set of JSON pointers that some query looks up together. A pointer with the
    prefix `fold:` is indexed by the value's letters and digits alone, in lower case. One pointer of a set may
    have `*` in place of list positions, or `*[name=value]` for only the items whose field has that text."""
    kind: Kind
    """The kind to cache, on which the manifest must have the verb `read`."""
    namespace: NotRequired[str | None]
    """The only namespace to cache, or absent for all. May refer to a setting as `$(name)`."""
    optional: NotRequired[bool]
    """Lets the plugin start even if this kind cannot be listed. The cache is then empty until a list succeeds."""
    selector: NotRequired[Selector]
    """Limits the cache to the objects with matching labels."""
    tallies: NotRequired[list[str]]
    """JSON pointers to fields by whose values the host counts the objects in its metrics. Each field needs an index
    of its own, and should have few distinct values."""


class Manifest(TypedDict):
    """A plugin's description of itself, as `manifest.describe` returns it.

    The host refuses unknown fields, so that an older host never overlooks a restriction. It also checks that the
    parts fit together, for example that each controller's kind is watched, and limits their number and size."""

    admission: NotRequired[list[AdmissionRule]]
    """The validating webhooks that the host serves for the plugin."""
    controllers: NotRequired[list[Controller]]
    """The plugin's controllers, at most one for each kind. Each controller's kind must be watched."""
    definitions: NotRequired[list[Any]]
    """The CustomResourceDefinitions of the plugin's own kinds. `davit plugin manifests` prints them, and the
    operator does not install them."""
    description: NotRequired[str]
    """One line that says what the plugin does."""
    dns: NotRequired[DnsServer | None]
    """The DNS server that the host runs for the plugin."""
    essential: NotRequired[bool]
    """Makes the operator exit if this plugin is bundled and can never run, as when it refuses a flag's value."""
    flags: NotRequired[list[Flag]]
    """How some of the settings behave as flags, if this plugin is bundled."""
    format: Literal[1]
    """The version of the manifest's format, which must be 1."""
    http: NotRequired[list[HttpRule]]
    """The HTTP origins, other than BMCs, that the plugin may send requests to."""
    informers: NotRequired[list[Informer]]
    """The informers through which the plugin receives every change to a watched kind."""
    listeners: NotRequired[list[Listener]]
    """The HTTP servers that the host runs for the plugin."""
    metrics: NotRequired[list[Metric]]
    """The metrics that the plugin adds to the operator's."""
    mutations: NotRequired[list[AdmissionRule]]
    """The mutating webhooks that the host serves for the plugin. Their requests reach the `admission` export with
    `mutating: true`, and are answered with a `Mutation`."""
    name: str
    """The plugin's name: 1 to 63 lower-case letters, digits and dashes."""
    objects: NotRequired[list[ObjectRule]]
    """The permissions that the plugin needs on Kubernetes objects."""
    offByDefault: NotRequired[bool]
    """Keeps this plugin, if it is bundled, from running unless `--plugins` names it."""
    redfish: NotRequired[list[RedfishRule]]
    """The Redfish requests that the plugin may send to BMCs."""
    registries: NotRequired[str]
    """The OCI registries that the plugin may read through `blobs`, as host names with commas between. One that
    starts with `http://` is reached without TLS. May refer to a setting as `$(name)`."""
    requires: NotRequired[list[str]]
    """The features that the host must have, such as `redfish-poll`. A host that lacks one refuses to load the
    plugin."""
    secretKinds: NotRequired[list[Kind] | None]
    """The kinds, besides Secret, whose `data` and `stringData` the host keeps out of traces and error messages.
    Without this field, the host treats every kind whose name ends in `Secret` that way."""
    sendsSecrets: NotRequired[bool]
    """Allows the plugin to have secrets that it may `use` put into the bodies of Redfish requests. It could read one
    back from a BMC that shows the value."""
    setsVerbosity: NotRequired[bool]
    """Allows the plugin to change the whole operator's log level with `runtime.set-verbosity`."""
    settings: NotRequired[list[Setting]]
    """The settings that an administrator can give the plugin."""
    ssh: NotRequired[list[str]]
    """The exact commands that the plugin may run on BMCs over SSH."""
    version: NotRequired[str]
    """The plugin's own version, for people to read."""
    warnings: NotRequired[list[SettingWarning]]
    """Risky values of settings. If the plugin is bundled, the operator warns of them when it starts."""
    watches: NotRequired[list[Watch]]
    """The kinds that the host caches for the plugin, with at most one watch for each kind."""


class Members(TypedDict):
    """The members of a Redfish collection, which is the body of a successful `redfish.bmc.read` with `members` set."""

    failed: list[str]
    """The links to the members that could not be read."""
    members: list[Any]
    """The resources that were read, in the collection's order."""


class MutationAllow(TypedDict):
    """Admits the request."""

    verdict: Literal["allow"]
    patch: NotRequired[Any]
    """A JSON merge patch of the request's `object`. It counts only with the verdict `allow`."""


class MutationBadRequest(TypedDict):
    """Refuses the request as malformed, with status 400."""

    message: str
    """The explanation that the API client sees."""
    verdict: Literal["badRequest"]
    patch: NotRequired[Any]
    """A JSON merge patch of the request's `object`. It counts only with the verdict `allow`."""


class MutationForbid(TypedDict):
    """Refuses the request as forbidden, with status 403."""

    message: str
    """The explanation that the API client sees."""
    verdict: Literal["forbid"]
    patch: NotRequired[Any]
    """A JSON merge patch of the request's `object`. It counts only with the verdict `allow`."""


class MutationInvalid(TypedDict):
    """Refuses the request because of one field of the object, with status 422."""

    field: str
    """The path of the field, such as `spec.macAddress`."""
    message: str
    """The explanation that the API client sees."""
    reason: str
    """A Kubernetes cause type, such as `FieldValueDuplicate`."""
    verdict: Literal["invalid"]
    patch: NotRequired[Any]
    """A JSON merge patch of the request's `object`. It counts only with the verdict `allow`."""


Mutation = MutationAllow | MutationBadRequest | MutationForbid | MutationInvalid
"""A plugin's answer to a request that has `mutating: true`: a verdict, and the change to make to the object."""


Page = TypedDict("Page", {"continue": NotRequired[str | None], "items": list[Any]})
"""One page of a list, as `cluster.list-page` returns it."""


class PatchOptions(TypedDict):
    """The options of `cluster.patch`. By default, the patch is a JSON merge patch of the object itself."""

    applyAs: NotRequired[str | None]
    """The name of a field manager. If given, the patch is a server-side apply, which may create the object."""
    scale: NotRequired[bool]
    """Patches `spec.replicas` of the scale subresource, and returns the Scale. It takes the verb `patch` on a kind
    such as `Deployment/scale`, and goes with no other option."""
    status: NotRequired[bool]
    """Patches the status subresource in place of the object itself."""
    unforced: NotRequired[bool]
    """Makes an apply fail with a conflict where another manager owns a field. Otherwise the apply is forced."""


class Poll(TypedDict):
    """Asks the host to poll a Redfish resource, and to queue the key that is being reconciled when the resource
    changes. Polling stops at the end of the key's next reconcile, unless that one asks for it again."""

    fields: list[str]
    """JSON pointers to the properties whose changes count. If the list is empty, any change to the body counts."""
    intervalMs: int
    """The time between two polls, in milliseconds."""


Propagation = Literal["Background", "Foreground", "Orphan"]
"""What becomes of the dependents of a deleted object, as with `kubectl delete --cascade`."""


class Preconditions(TypedDict):
    """The options of `cluster.delete`. If the object lacks the UID or the version that they name, the error is a
    conflict."""

    evict: NotRequired[bool]
    """Evicts a Pod, which its PodDisruptionBudget can refuse as `unreachable`. It takes the verb `create` on the
    kind `Pod/eviction`."""
    propagationPolicy: NotRequired[Propagation | None]
    """What becomes of the object's dependents. The default is `Background`."""
    resourceVersion: NotRequired[str | None]
    """The `resourceVersion` that the object must have."""
    uid: NotRequired[str | None]
    """The UID that the object must have."""


class Projection(TypedDict):
    """Selects some fields of the cached objects of one kind, for `cache.rows`."""

    among: NotRequired[dict[str, list[str]]]
    """Limits the rows to those in which each of these fields has one of the listed values."""
    fields: list[str]
    """The JSON pointers of the fields to return. The watch must declare an index on exactly these pointers."""
    kind: Kind
    """The kind of the objects."""
    labels: NotRequired[list[str]]
    """The keys of the labels to return."""
    selector: NotRequired[Selector]
    """Limits the rows to the objects with matching labels."""


class Query(TypedDict):
    """Selects Kubernetes objects of one kind, for `cache.find`, `cache.count`, `cluster.list` and `cluster.list-
    page`. The last two take no `fields`, `offset` or `limit`."""

    fields: NotRequired[dict[str, str]]
    """The values that fields must have, by JSON pointer. `""` matches an absent field. The watch must declare an
    index on exactly these pointers."""
    kind: Kind
    """The kind of the objects."""
    limit: NotRequired[int | None]
    """The most objects to return, or absent for all."""
    namespace: NotRequired[str | None]
    """The only namespace to search. If absent, the query covers the whole cache, or for `cluster.list` the whole
    cluster."""
    offset: NotRequired[int]
    """The position among the matches at which the result starts. The result wraps around to the first match, so
    callers that pass a hash are spread evenly."""
    selector: NotRequired[Selector]
    """Limits the matches to the objects with matching labels."""


class ReadOptions(TypedDict):
    """The options of `redfish.bmc.read`. By default, one resource is requested from the BMC afresh."""

    maxAgeMs: NotRequired[int]
    """The age in milliseconds up to which a cached reply is accepted. Any write to a BMC invalidates all of its
    cached replies."""
    members: NotRequired[bool]
    """Reads every member of the collection at the path. The body of a successful reply is then a `Members` document."""
    poll: NotRequired[Poll | None]
    """Has the host go on polling the resource. Polling needs credentials, and cannot be combined with `members`."""


class Row(TypedDict):
    """The fields of one object that a `Projection` asks for. An object has a row for each value of a field with `*`."""

    fields: list[str]
    """The values of the projection's `fields`, in their order. An absent field is `""`."""
    labels: list[str | None]
    """The values of the projection's `labels`, in their order."""
    name: str
    """The object's name."""
    namespace: NotRequired[str | None]
    """The object's namespace, if it has one."""


class Sample(TypedDict):
    """One sample for `metrics.record`."""

    labels: list[str]
    """The values of the metric's labels, in their order. Together they may take 1,024 bytes."""
    metric: str
    """The name of a gauge or a counter in the manifest."""
    value: float
    """The gauge's value, or what to add to the counter."""


class Upload(TypedDict):
    """A blob that the host streams to a BMC as the body of a POST. The blob must have been fetched."""

    blob: Blob
    """The blob to send."""
    form: NotRequired[FormFile | None]
    """Sends a multipart form, with a JSON part for each property of the request's body and then the blob. Without
    this the blob alone is sent, and the body must be an empty object."""


class SendOptions(TypedDict):
    """The options of `redfish.bmc.send`."""

    erases: NotRequired[bool]
    """Says that the request leads to the erasing of disks, as when it arms the boot of a cleaning agent. Policies
    and the audit log then count it as `erase`, besides what the host itself makes of it."""
    ifMatch: NotRequired[str | None]
    """For a PATCH or a PUT, the ETag of the resource as the plugin read it. If the resource has another by now, the
    error is a conflict."""
    login: NotRequired[CredentialsRef | None]
    """Credentials that the host adds to the body as `Username` and `Password`. They are allowed only in a POST to a
    Redfish action that takes a login of its own, such as the one for an image server."""
    purpose: NotRequired[str | None]
    """What the request is for, such as the image that it installs. The audit log shows the first 400 characters."""
    secrets: NotRequired[list[BodySecret]]
    """Secrets that the host puts into the body, at most 64. The manifest must have `sendsSecrets`."""
    subjects: NotRequired[list[ObjectRef]]
    """The Kubernetes objects that represent the affected hardware, at most 64. Policies see them as `subjects`."""
    upload: NotRequired[Upload | None]
    """A blob to send with a POST. Policies and the audit log count the request as `flash`, whatever its path."""


Settings = dict[str, Any]
"""The values of a plugin's settings by name, as `runtime.settings` returns them and `manifest.check` receives
them. Each is a string, a boolean or a number, according to its declared type. A setting without a value is
left out."""


class SshCommand(TypedDict):
    """A command to run on a BMC over SSH, with the login of its `BmcTarget`."""

    command: str
    """The command, which the manifest must list in `ssh`."""
    hostKey: NotRequired[str | None]
    """The only host key to accept, as `SHA256:` and its digest in base64. Without it any key is accepted, unless the
    BMC's TLS certificate is verified."""
    port: int
    """The TCP port."""
    subjects: NotRequired[list[ObjectRef]]
    """The Kubernetes objects that represent the affected hardware, at most 64. Policies see them as `subjects`."""
    timeoutMs: int
    """The time allowed for connecting, logging in and running the command, in milliseconds."""


class VerdictAllow(TypedDict):
    """Admits the request."""

    verdict: Literal["allow"]


class VerdictBadRequest(TypedDict):
    """Refuses the request as malformed, with status 400."""

    message: str
    """The explanation that the API client sees."""
    verdict: Literal["badRequest"]


class VerdictForbid(TypedDict):
    """Refuses the request as forbidden, with status 403."""

    message: str
    """The explanation that the API client sees."""
    verdict: Literal["forbid"]


class VerdictInvalid(TypedDict):
    """Refuses the request because of one field of the object, with status 422."""

    field: str
    """The path of the field, such as `spec.macAddress`."""
    message: str
    """The explanation that the API client sees."""
    reason: str
    """A Kubernetes cause type, such as `FieldValueDuplicate`."""
    verdict: Literal["invalid"]


Verdict = VerdictAllow | VerdictBadRequest | VerdictForbid | VerdictInvalid
"""A plugin's answer to an admission request, as `admission.review` returns it."""
