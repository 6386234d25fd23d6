// The contract's JSON documents. Generated from wit/schemas by `make generate`.

/** A Kubernetes kind at one API version. */
export interface Kind {
  /** The API group and version, such as `apps/v1`, or `v1` for the core group. */
  apiVersion: string;
  /** The kind's name, such as `ConfigMap`. */
  kind: string;
}

/** The operation of a Kubernetes admission request. */
export type Operation = "CREATE" | "UPDATE" | "DELETE";

/** Asks the host to serve a webhook for a kind. */
export interface AdmissionRule {
  /** The kind whose objects the plugin's `admission` export reviews. */
  kind: Kind;
  /** The operations on those objects that the plugin reviews. */
  operations: Operation[];
}

/** Names one Kubernetes object, which need not exist. */
export interface ObjectRef {
  /** The object's kind and API version. */
  kind: Kind;
  /** The object's name. */
  name: string;
  /** The object's namespace, which is absent for a cluster-scoped kind. */
  namespace?: string | null;
}

/** Tells the host to fill in the `Authorization` header from a Secret, whose contents the plugin never sees. */
export interface Authorization {
  /**
   * The authentication scheme. `Basic` takes the Secret's `username` and `password`. Any other scheme, such as
   * `Bearer`, takes its `token`.
   */
  scheme: string;
  /** The Secret, on which the manifest must have the verb `use`. */
  secret: ObjectRef;
}

/** One repository of an OCI registry. */
export interface Repository {
  /** The repository's path in the registry, such as `team/os`. */
  path: string;
  /** A Secret with the key `.dockerconfigjson`, on which the manifest must have the verb `use`. */
  pullSecret?: ObjectRef | null;
  /** The registry's host name, with `:port` if it has one. The manifest's `registries` must list it. */
  registry: string;
}

/** A repository that has the blob under its digest. */
export interface SourceRepository {
  repository: Repository;
}

/** The way in which a credential is written in its field. */
export type Encoding = "text" | "base64";

/** One field of an object that contains credentials. */
export interface SecretField {
  /** The encoding of the field's value. */
  encoding: Encoding;
  /** The JSON pointer to the field, such as `/data/password`. */
  pointer: string;
}

/**
 * Locates a user name and a password in a Kubernetes object. The host reads them, and the plugin never sees
 * them.
 */
export interface CredentialsRef {
  /** The object that contains the credentials, on which the manifest must have the verb `use`. */
  object: ObjectRef;
  /** The fields that may contain the password, of which the first one present is used. */
  password: SecretField[];
  /**
   * The fields that may contain the user name, of which the first one present is used. Each must be named `user`
   * or `username`, ignoring case and punctuation, because BMCs repeat user names in their replies.
   */
  username: SecretField[];
}

/** A file on a web server. */
export interface WebFile {
  /** A login for Basic authentication, which goes only to the URL's own origin. */
  login?: CredentialsRef | null;
  /** The file's URL. The manifest's `registries` must list its host, and that of every redirect. */
  url: string;
}

/** A URL that serves the blob. */
export interface SourceFile {
  file: WebFile;
}

/** The place from which the host downloads a blob. */
export type Source = SourceRepository | SourceFile;

/** A file with a known digest, such as a layer of an image. */
export interface Blob {
  /** The file's digest, as `sha256:` and 64 hexadecimal digits in lower case. */
  digest: string;
  /** The file's size in bytes. */
  size: number;
  /** The place that has the file. */
  source: Source;
}

/** Text that is sent in place of as many bytes of a blob. */
export interface Overlay {
  /** The position of the first byte that is replaced. */
  offset: number;
  /** The text, of at most 4,096 bytes. It must end within the blob. */
  text: string;
}

/** The body of an HTTP response that the host streams from a blob. */
export interface BlobBody {
  /** The blob to send. */
  blob: Blob;
  /** A part of the blob to replace, such as a kernel command line inside an ISO. */
  overlay?: Overlay | null;
}

/** A BMC's address and the place where the host finds its credentials, as `redfish.bmc.open` takes them. */
export interface BmcTarget {
  /** The SHA-256 fingerprint of the only TLS certificate to accept, in hex. Colons are allowed. */
  certificateSha256?: string | null;
  /** The location of the user name and the password. Without credentials, only the service root can be read. */
  credentials?: CredentialsRef | null;
  /** Also allows TLS 1.0 and 1.1, RSA key exchange, CBC ciphers and short keys, which are all that old BMCs offer. */
  legacyTls?: boolean;
  /** The BMC's address as `http://host:port` or `https://host:port`, with an IPv6 address in brackets. */
  origin: string;
}

/** Locates one secret value in a Kubernetes object, as `secrets.fingerprint` takes it. */
export interface SecretRef {
  /** The fields that may contain the value, of which the first one present is used. */
  fields: SecretField[];
  /** The object that contains the value, on which the manifest must have the verb `use`. */
  object: ObjectRef;
}

/** A secret that the host puts into a request's body. */
export interface BodySecret {
  /** The text that stands for the secret. It is replaced wherever it is part of a string value, but not in a name. */
  placeholder: string;
  /** The location of the secret. */
  secret: SecretRef;
}

/**
 * Queues the object that the changed object names in a `{namespace, name}` reference at this JSON pointer. A
 * reference without a namespace means the changed object's namespace.
 */
export interface KeysReferencedAt {
  referencedAt: string;
}

/**
 * Queues the controller's objects that have the changed object's name at this JSON pointer. The watch of the
 * controller's kind must have an index on that pointer alone.
 */
export interface KeysNamingItAt {
  namingItAt: string;
}

/** Queues this key, which must be one of the controller's standing keys. */
export interface KeysNamed {
  named: string;
}

/** The way in which a trigger derives a controller's keys from a changed object. */
export type Keys = "itself" | "owner" | KeysReferencedAt | KeysNamingItAt | KeysNamed;

/**
 * Maps a change to a watched object to the keys that a controller should reconcile. Both the object's old state
 * and its new state are mapped.
 */
export interface Trigger {
  /**
   * JSON pointers into the changed object. If there are any, an update counts only when one of those fields
   * changes. Creations and deletions always count, also a deletion that waits for finalizers.
   */
  fields?: string[];
  /** The way in which keys are derived from the changed object. */
  keys: Keys;
  /** The watched kind whose changes count. */
  kind: Kind;
}

/**
 * A work queue whose keys the host passes to the plugin's `reconciler` export. Every object of the kind is
 * reconciled once at the start, and after that as the triggers say.
 */
export interface Controller {
  /** The name of a number setting whose value, if it has one, lowers the host's limit on concurrent reconciles. */
  concurrencySetting?: string | null;
  /**
   * The finalizer that the controller puts on its objects. The host uses it to report the objects whose deletion
   * would be blocked while the plugin does not run.
   */
  finalizer?: string | null;
  /** The kind that the controller's keys name. */
  kind: Kind;
  /** A standing key to queue whenever any plugin sets an operand's version, unless that key's own reconcile set it. */
  onVersions?: string | null;
  /** Limits the controller to one reconcile at a time, whatever the key. */
  serial?: boolean;
  /**
   * Fixed keys, for work that belongs to no single object. If there are any, they are reconciled at the start in
   * place of the kind's objects. No objects with these names need exist.
   */
  standing?: string[];
  /** The changes that put keys into the queue. */
  triggers: Trigger[];
}

/** An IPv4 address. */
export interface DnsDataA {
  A: string;
}

/** An IPv6 address. */
export interface DnsDataAAAA {
  AAAA: string;
}

/** The absolute name for which the record's owner is an alias. */
export interface DnsDataCNAME {
  CNAME: string;
}

/** The absolute name that a reverse lookup yields. */
export interface DnsDataPTR {
  PTR: string;
}

/** One string of at most 255 bytes. */
export interface DnsDataTXT {
  TXT: string;
}

export interface DnsDataSRVValue {
  /** The port that the service listens on. */
  port: number;
  /** The target's rank. Clients try the lowest number first. */
  priority: number;
  /** The absolute name of the host that offers the service. */
  target: string;
  /** The target's share of the traffic, among targets of the same priority. */
  weight: number;
}

/** The location of a service. */
export interface DnsDataSRV {
  SRV: DnsDataSRVValue;
}

export interface DnsDataSOAValue {
  /** The seconds after which a secondary server that cannot refresh stops answering. */
  expire: number;
  /** The administrator's mail address, written as an absolute name. */
  mailbox: string;
  /** The seconds for which a client may cache a negative answer. */
  minimum: number;
  /** The seconds between two refreshes by a secondary server. */
  refresh: number;
  /** The seconds that a secondary server waits after a failed refresh. */
  retry: number;
  /** The version of the zone. */
  serial: number;
  /** The absolute name of the zone's primary name server. */
  server: string;
}

/** The start of a zone of authority. */
export interface DnsDataSOA {
  SOA: DnsDataSOAValue;
}

/** The type and contents of a DNS record. */
export type DnsData = DnsDataA | DnsDataAAAA | DnsDataCNAME | DnsDataPTR | DnsDataTXT | DnsDataSRV | DnsDataSOA;

/** One DNS resource record. */
export interface DnsRecord {
  /** The record's type and contents. */
  data: DnsData;
  /** The absolute name that owns the record. If absent, the owner is the name that was asked for. */
  name?: string | null;
  /** The number of seconds for which a client may cache the record. */
  ttl: number;
}

export interface DnsAnswerNoSuchNameValue {
  /** The records of the reply's authority section, usually the zone's SOA. */
  authority: DnsRecord[];
}

/** The name is in the plugin's zone, but does not exist (NXDOMAIN). */
export interface DnsAnswerNoSuchName {
  noSuchName: DnsAnswerNoSuchNameValue;
}

export interface DnsAnswerNoDataValue {
  /** The records of the reply's authority section, usually the zone's SOA. */
  authority: DnsRecord[];
}

/** The name exists, but has no record of the type that was asked for. */
export interface DnsAnswerNoData {
  noData: DnsAnswerNoDataValue;
}

export interface DnsAnswerFoundValue {
  /** The records of the reply's additional section. The host drops them first if the reply is too large. */
  additional: DnsRecord[];
  /** The records of the reply's answer section. */
  answers: DnsRecord[];
}

/** The name has records. If an answer to an A or AAAA question ends in a CNAME, the host resolves its target too. */
export interface DnsAnswerFound {
  found: DnsAnswerFoundValue;
}

/** A plugin's answer to a DNS question, as `dns-zone.answer` returns it. */
export type DnsAnswer = "foreign" | DnsAnswerNoSuchName | DnsAnswerNoData | DnsAnswerFound;

/** A DNS question, as the host passes it to `dns-zone.answer`. */
export interface DnsQuestion {
  /** The labels of the name that is asked for, in lower case and from left to right. */
  labels: string[];
  /** The number of the record type that is asked for, such as 1 for A or 28 for AAAA. Any number may occur. */
  type: number;
}

/**
 * A DNS server that the host runs, and whose questions the plugin's `dns-zone` export answers. Every field may
 * refer to a setting as `$(name)`.
 */
export interface DnsServer {
  /** The address to listen on, with both UDP and TCP: `ip:port`, or `:port` for every interface. */
  address: string;
  /** The IP family to listen on: `tcp4`, `tcp6`, or `tcp` for both. */
  network: string;
  /**
   * `"true"` forwards questions about names outside the plugin's zone to the upstreams, and `"false"` refuses
   * them.
   */
  recursion: string;
  /** The DNS servers to forward to, as `ip` or `ip:port`, separated by commas. */
  upstreams: string;
}

export interface EachItemValue {
  labels: Record<string, string>;
  list: string;
}

/**
 * A series for each item of the list at the pointer `list`. The pointers of these further labels start at the
 * item.
 */
export interface EachItem {
  item: EachItemValue;
}

export interface EachStateValue {
  field: string;
  label: string;
  values: string[];
}

/**
 * A series for each of `values`, under this label. It is 1 for the value at the pointer `field`, and otherwise
 * 0.
 */
export interface EachState {
  state: EachStateValue;
}

/** The way in which one object gets several series. */
export type Each = EachItem | EachState;

/** An HTTP method. */
export type Method = "GET" | "POST" | "PATCH" | "PUT" | "DELETE";

/** An HTTP request without its body, as `http-client.fetch` takes it. */
export interface Fetch {
  /** The Secret from which the host fills in the `Authorization` header. */
  authorization?: Authorization | null;
  /** The request's headers, as pairs of a name and a value. */
  headers?: [string, string][];
  /**
   * The request's method. Any method but GET is an effect, which only the leader sends and which Policies can
   * refuse.
   */
  method: Method;
  /** The absolute URL. One of the manifest's `http` rules must allow its origin. */
  url: string;
}

/** How a bundled plugin's setting behaves as a flag of the operator. */
export interface Flag {
  /** For a file setting that is not given: the path to read, if it exists. */
  defaultFile?: string | null;
  /** Keeps the plugin off while the setting, which must be required, has no value. */
  enablesPlugin?: boolean;
  /** Lets the flag be given several times. The plugin receives the values as lines. */
  repeatable?: boolean;
  /** The name of one of the manifest's settings. */
  setting: string;
}

/** The part of a multipart form that holds a blob. Both names take letters, digits, `.`, `_` and `-`. */
export interface FormFile {
  /** The file's name, by which some BMCs tell what kind of image it is. */
  fileName: string;
  /** The part's name, such as `UpdateFile`. */
  part: string;
}

/** A series for each cached object of a kind, whose value is 1. */
export interface FromObjects {
  /** Gives an object several series. */
  each?: Each | null;
  /** A watched kind that the plugin may read, and that holds no secrets. */
  kind: Kind;
  /** The labels, each with a JSON pointer to its value in the object. */
  labels: Record<string, string>;
}

/** Allows the plugin to send HTTP requests to any path at one origin. */
export interface HttpRule {
  /** The methods that the plugin may use. */
  methods: Method[];
  /**
   * The origin as `scheme://host`, with `:port` unless that is the scheme's default. May refer to a setting as
   * `$(name)`.
   */
  origin: string;
}

/** Asks the host to pass every change to a watched kind to the plugin's `informer` export. */
export interface Informer {
  /** The watched kind whose changes are passed on. */
  kind: Kind;
  /**
   * The name that the host passes with each event: 1 to 63 lower-case letters, digits and dashes, unique among the
   * plugin's informers.
   */
  name: string;
}

/** The options of `cluster.list-page`. */
export interface ListOptions {
  /** The token with which the page before this one ended. */
  continue?: string | null;
  /** A field selector in Kubernetes' syntax, such as `spec.nodeName=a,status.phase!=Failed`. */
  fieldSelector?: string;
  /** The most objects of the page, up to 500, which is also the default. */
  limit?: number | null;
}

/**
 * An action on Kubernetes objects. `read` covers get, list and watch. `use` lets the host log in with an
 * object's contents on the plugin's behalf, without showing them to the plugin.
 */
export type Verb = "read" | "create" | "patch" | "patch-status" | "delete" | "use";

/** Allows the plugin some verbs on the objects of a kind. */
export interface ObjectRule {
  /**
   * The kind, at any of its versions. `*` as the `apiVersion` or the `kind` matches any, but never allows a write
   * to Davit's own kinds or to their CustomResourceDefinitions. `Deployment/scale` and `Pod/eviction` name
   * subresources.
   */
  kind: Kind;
  /** The only namespace in which the rule applies, or absent for all. May refer to a setting as `$(name)`. */
  namespace?: string | null;
  /** The actions that are allowed. */
  verbs: Verb[];
}

/** An HTTP server without TLS that the host runs, and whose requests the plugin's `http-handler` export answers. */
export interface Listener {
  /** The address to listen on: `host:port`, or `:port` for every interface. May refer to a setting as `$(name)`. */
  address: string;
  /** The size of the largest request body to accept. The host accepts at most 1 MiB. */
  maxBodyBytes: number;
  /** The name that the host passes with each request. */
  name: string;
  /**
   * The only writes to Kubernetes objects that a request may cause, and the only objects that it may `use`. A
   * request can never reach a BMC.
   */
  writes?: ObjectRule[];
}

/** The series of a metric that the plugin records. The host keeps them only in memory. */
export interface Recorded {
  /** The names of the labels. The host limits the series for each value of the first, so put the machine there. */
  labels: string[];
  /** How long a series is shown after its last sample, in milliseconds. If absent, it stays. */
  lifetimeMs?: number | null;
}

/** Each sample of `metrics.record` sets its series. */
export interface MetricSourceGauge {
  gauge: Recorded;
}

/** Each sample of `metrics.record` adds to its series. */
export interface MetricSourceCounter {
  counter: Recorded;
}

/** The host derives a gauge from a cache at each scrape, without calling the plugin. */
export interface MetricSourceObjects {
  objects: FromObjects;
}

/** Where a metric's series come from. */
export type MetricSource = MetricSourceGauge | MetricSourceCounter | MetricSourceObjects;

/** A metric of the plugin's own. */
export interface Metric {
  /** One line that explains the metric. */
  help: string;
  /** The metric's name in Prometheus. The host appends `_total` to a counter's. */
  name: string;
  /** Where the metric's series come from. */
  source: MetricSource;
}

/** Allows the plugin to send one method to the matching Redfish paths of any BMC. */
export interface RedfishRule {
  /** The method that is allowed. */
  method: Method;
  /**
   * The pattern for paths, which is compared segment by segment, ignoring case. `*` matches one segment, and a
   * final `**` any number of them.
   */
  path: string;
}

/** The type of a setting's value. */
export type SettingType = "text" | "boolean" | "number" | "duration" | "file";

/**
 * A value that the administrator configures for a plugin. A bundled plugin's settings are also flags of the
 * operator.
 */
export interface Setting {
  /**
   * The text to use if the administrator gives none. It may refer to earlier settings as `$(name)`, and is ignored
   * if one of those has no value.
   */
  default?: string | null;
  /** The name of an environment variable of the operator. If it is set, its value takes the place of the default. */
  env?: string | null;
  /** One line that explains the setting to the administrator. */
  help: string;
  /** The setting's name: 1 to 63 lower-case letters, digits and dashes. */
  name: string;
  /** Keeps the plugin from starting until the setting has a value. */
  required?: boolean;
  /** The type of the value, which decides how its text is parsed. */
  type: SettingType;
}

/** A value of a setting that works, but that an administrator should know to be risky. */
export interface SettingWarning {
  /** The warning, which should say what the risk is and how to avoid it. */
  message: string;
  /** The name of one of the manifest's settings. */
  setting: string;
  /** The risky value, as the plugin receives it. */
  value: unknown;
}

/** A requirement on one label. */
export interface Requirement {
  /** The label's name. */
  key: string;
  /** The test that the label must pass: In, NotIn, Exists or DoesNotExist. */
  operator: string;
  /** The values to compare the label with. In and NotIn need at least one, and the other operators take none. */
  values?: string[];
}

/** Selects objects by label. Every part must match, so an empty selector matches everything. */
export interface Selector {
  /** Requirements on labels, all of which must be met. */
  matchExpressions?: Requirement[];
  /** Labels that must have exactly these values. */
  matchLabels?: Record<string, string>;
}

/** A cache of one kind's objects. The host fills it before the plugin's first call, and keeps it current. */
export interface Watch {
  /**
   * The cache's indexes. Each is the set of JSON pointers that some query looks up together. A pointer with the
   * prefix `fold:` is indexed by the value's letters and digits alone, in lower case. One pointer of a set may
   * have `*` in place of list positions, or `*[name=value]` for only the items whose field has that text.
   */
  indexes?: string[][];
  /** The kind to cache, on which the manifest must have the verb `read`. */
  kind: Kind;
  /** The only namespace to cache, or absent for all. May refer to a setting as `$(name)`. */
  namespace?: string | null;
  /** Lets the plugin start even if this kind cannot be listed. The cache is then empty until a list succeeds. */
  optional?: boolean;
  /** Limits the cache to the objects with matching labels. */
  selector?: Selector;
  /**
   * JSON pointers to fields by whose values the host counts the objects in its metrics. Each field needs an index
   * of its own, and should have few distinct values.
   */
  tallies?: string[];
}

/**
 * A plugin's description of itself, as `manifest.describe` returns it.
 *
 * The host refuses unknown fields, so that an older host never overlooks a restriction. It also checks that the
 * parts fit together, for example that each controller's kind is watched, and limits their number and size.
 */
export interface Manifest {
  /** The validating webhooks that the host serves for the plugin. */
  admission?: AdmissionRule[];
  /** The plugin's controllers, at most one for each kind. Each controller's kind must be watched. */
  controllers?: Controller[];
  /**
   * The CustomResourceDefinitions of the plugin's own kinds. `davit plugin manifests` prints them, and the
   * operator does not install them.
   */
  definitions?: unknown[];
  /** One line that says what the plugin does. */
  description?: string;
  /** The DNS server that the host runs for the plugin. */
  dns?: DnsServer | null;
  /** Makes the operator exit if this plugin is bundled and can never run, as when it refuses a flag's value. */
  essential?: boolean;
  /** How some of the settings behave as flags, if this plugin is bundled. */
  flags?: Flag[];
  /** The version of the manifest's format, which must be 1. */
  format: 1;
  /** The HTTP origins, other than BMCs, that the plugin may send requests to. */
  http?: HttpRule[];
  /** The informers through which the plugin receives every change to a watched kind. */
  informers?: Informer[];
  /** The HTTP servers that the host runs for the plugin. */
  listeners?: Listener[];
  /** The metrics that the plugin adds to the operator's. */
  metrics?: Metric[];
  /**
   * The mutating webhooks that the host serves for the plugin. Their requests reach the `admission` export with
   * `mutating: true`, and are answered with a `Mutation`.
   */
  mutations?: AdmissionRule[];
  /** The plugin's name: 1 to 63 lower-case letters, digits and dashes. */
  name: string;
  /** The permissions that the plugin needs on Kubernetes objects. */
  objects?: ObjectRule[];
  /** Keeps this plugin, if it is bundled, from running unless `--plugins` names it. */
  offByDefault?: boolean;
  /** The Redfish requests that the plugin may send to BMCs. */
  redfish?: RedfishRule[];
  /**
   * The OCI registries that the plugin may read through `blobs`, as host names with commas between. One that
   * starts with `http://` is reached without TLS. May refer to a setting as `$(name)`.
   */
  registries?: string;
  /**
   * The features that the host must have, such as `redfish-poll`. A host that lacks one refuses to load the
   * plugin.
   */
  requires?: string[];
  /**
   * The kinds, besides Secret, whose `data` and `stringData` the host keeps out of traces and error messages.
   * Without this field, the host treats every kind whose name ends in `Secret` that way.
   */
  secretKinds?: Kind[] | null;
  /**
   * Allows the plugin to have secrets that it may `use` put into the bodies of Redfish requests. It could read one
   * back from a BMC that shows the value.
   */
  sendsSecrets?: boolean;
  /** Allows the plugin to change the whole operator's log level with `runtime.set-verbosity`. */
  setsVerbosity?: boolean;
  /** The settings that an administrator can give the plugin. */
  settings?: Setting[];
  /** The exact commands that the plugin may run on BMCs over SSH. */
  ssh?: string[];
  /** The plugin's own version, for people to read. */
  version?: string;
  /** Risky values of settings. If the plugin is bundled, the operator warns of them when it starts. */
  warnings?: SettingWarning[];
  /** The kinds that the host caches for the plugin, with at most one watch for each kind. */
  watches?: Watch[];
}

/** The members of a Redfish collection, which is the body of a successful `redfish.bmc.read` with `members` set. */
export interface Members {
  /** The links to the members that could not be read. */
  failed: string[];
  /** The resources that were read, in the collection's order. */
  members: unknown[];
}

/** Admits the request. */
export interface MutationAllow {
  verdict: "allow";
  /** A JSON merge patch of the request's `object`. It counts only with the verdict `allow`. */
  patch?: unknown;
}

/** Refuses the request as malformed, with status 400. */
export interface MutationBadRequest {
  /** The explanation that the API client sees. */
  message: string;
  verdict: "badRequest";
  /** A JSON merge patch of the request's `object`. It counts only with the verdict `allow`. */
  patch?: unknown;
}

/** Refuses the request as forbidden, with status 403. */
export interface MutationForbid {
  /** The explanation that the API client sees. */
  message: string;
  verdict: "forbid";
  /** A JSON merge patch of the request's `object`. It counts only with the verdict `allow`. */
  patch?: unknown;
}

/** Refuses the request because of one field of the object, with status 422. */
export interface MutationInvalid {
  /** The path of the field, such as `spec.macAddress`. */
  field: string;
  /** The explanation that the API client sees. */
  message: string;
  /** A Kubernetes cause type, such as `FieldValueDuplicate`. */
  reason: string;
  verdict: "invalid";
  /** A JSON merge patch of the request's `object`. It counts only with the verdict `allow`. */
  patch?: unknown;
}

/** A plugin's answer to a request that has `mutating: true`: a verdict, and the change to make to the object. */
export type Mutation = MutationAllow | MutationBadRequest | MutationForbid | MutationInvalid;

/** One page of a list, as `cluster.list-page` returns it. */
export interface Page {
  /** The token for the next page, which is absent on the last. A page may have a token and no items. */
  continue?: string | null;
  /** The objects, ordered by namespace and name. */
  items: unknown[];
}

/** The options of `cluster.patch`. By default, the patch is a JSON merge patch of the object itself. */
export interface PatchOptions {
  /** The name of a field manager. If given, the patch is a server-side apply, which may create the object. */
  applyAs?: string | null;
  /**
   * Patches `spec.replicas` of the scale subresource, and returns the Scale. It takes the verb `patch` on a kind
   * such as `Deployment/scale`, and goes with no other option.
   */
  scale?: boolean;
  /** Patches the status subresource in place of the object itself. */
  status?: boolean;
  /** Makes an apply fail with a conflict where another manager owns a field. Otherwise the apply is forced. */
  unforced?: boolean;
}

/**
 * Asks the host to poll a Redfish resource, and to queue the key that is being reconciled when the resource
 * changes. Polling stops at the end of the key's next reconcile, unless that one asks for it again.
 */
export interface Poll {
  /** JSON pointers to the properties whose changes count. If the list is empty, any change to the body counts. */
  fields: string[];
  /** The time between two polls, in milliseconds. */
  intervalMs: number;
}

/** What becomes of the dependents of a deleted object, as with `kubectl delete --cascade`. */
export type Propagation = "Background" | "Foreground" | "Orphan";

/**
 * The options of `cluster.delete`. If the object lacks the UID or the version that they name, the error is a
 * conflict.
 */
export interface Preconditions {
  /**
   * Evicts a Pod, which its PodDisruptionBudget can refuse as `unreachable`. It takes the verb `create` on the
   * kind `Pod/eviction`.
   */
  evict?: boolean;
  /** What becomes of the object's dependents. The default is `Background`. */
  propagationPolicy?: Propagation | null;
  /** The `resourceVersion` that the object must have. */
  resourceVersion?: string | null;
  /** The UID that the object must have. */
  uid?: string | null;
}

/** Selects some fields of the cached objects of one kind, for `cache.rows`. */
export interface Projection {
  /** Limits the rows to those in which each of these fields has one of the listed values. */
  among?: Record<string, string[]>;
  /** The JSON pointers of the fields to return. The watch must declare an index on exactly these pointers. */
  fields: string[];
  /** The kind of the objects. */
  kind: Kind;
  /** The keys of the labels to return. */
  labels?: string[];
  /** Limits the rows to the objects with matching labels. */
  selector?: Selector;
}

/**
 * Selects Kubernetes objects of one kind, for `cache.find`, `cache.count`, `cluster.list` and `cluster.list-
 * page`. The last two take no `fields`, `offset` or `limit`.
 */
export interface Query {
  /**
   * The values that fields must have, by JSON pointer. `""` matches an absent field. The watch must declare an
   * index on exactly these pointers.
   */
  fields?: Record<string, string>;
  /** The kind of the objects. */
  kind: Kind;
  /** The most objects to return, or absent for all. */
  limit?: number | null;
  /**
   * The only namespace to search. If absent, the query covers the whole cache, or for `cluster.list` the whole
   * cluster.
   */
  namespace?: string | null;
  /**
   * The position among the matches at which the result starts. The result wraps around to the first match, so
   * callers that pass a hash are spread evenly.
   */
  offset?: number;
  /** Limits the matches to the objects with matching labels. */
  selector?: Selector;
}

/** The options of `redfish.bmc.read`. By default, one resource is requested from the BMC afresh. */
export interface ReadOptions {
  /**
   * The age in milliseconds up to which a cached reply is accepted. Any write to a BMC invalidates all of its
   * cached replies.
   */
  maxAgeMs?: number;
  /** Reads every member of the collection at the path. The body of a successful reply is then a `Members` document. */
  members?: boolean;
  /** Has the host go on polling the resource. Polling needs credentials, and cannot be combined with `members`. */
  poll?: Poll | null;
}

/** The fields of one object that a `Projection` asks for. An object has a row for each value of a field with `*`. */
export interface Row {
  /** The values of the projection's `fields`, in their order. An absent field is `""`. */
  fields: string[];
  /** The values of the projection's `labels`, in their order. */
  labels: (string | null)[];
  /** The object's name. */
  name: string;
  /** The object's namespace, if it has one. */
  namespace?: string | null;
}

/** One sample for `metrics.record`. */
export interface Sample {
  /** The values of the metric's labels, in their order. Together they may take 1,024 bytes. */
  labels: string[];
  /** The name of a gauge or a counter in the manifest. */
  metric: string;
  /** The gauge's value, or what to add to the counter. */
  value: number;
}

/** A blob that the host streams to a BMC as the body of a POST. The blob must have been fetched. */
export interface Upload {
  /** The blob to send. */
  blob: Blob;
  /**
   * Sends a multipart form, with a JSON part for each property of the request's body and then the blob. Without
   * this the blob alone is sent, and the body must be an empty object.
   */
  form?: FormFile | null;
}

/** The options of `redfish.bmc.send`. */
export interface SendOptions {
  /**
   * Says that the request leads to the erasing of disks, as when it arms the boot of a cleaning agent. Policies
   * and the audit log then count it as `erase`, besides what the host itself makes of it.
   */
  erases?: boolean;
  /**
   * For a PATCH or a PUT, the ETag of the resource as the plugin read it. If the resource has another by now, the
   * error is a conflict.
   */
  ifMatch?: string | null;
  /**
   * Credentials that the host adds to the body as `Username` and `Password`. They are allowed only in a POST to a
   * Redfish action that takes a login of its own, such as the one for an image server.
   */
  login?: CredentialsRef | null;
  /** What the request is for, such as the image that it installs. The audit log shows the first 400 characters. */
  purpose?: string | null;
  /** Secrets that the host puts into the body, at most 64. The manifest must have `sendsSecrets`. */
  secrets?: BodySecret[];
  /** The Kubernetes objects that represent the affected hardware, at most 64. Policies see them as `subjects`. */
  subjects?: ObjectRef[];
  /** A blob to send with a POST. Policies and the audit log count the request as `flash`, whatever its path. */
  upload?: Upload | null;
}

/**
 * The values of a plugin's settings by name, as `runtime.settings` returns them and `manifest.check` receives
 * them. Each is a string, a boolean or a number, according to its declared type. A setting without a value is
 * left out.
 */
export type Settings = Record<string, unknown>;

/** A command to run on a BMC over SSH, with the login of its `BmcTarget`. */
export interface SshCommand {
  /** The command, which the manifest must list in `ssh`. */
  command: string;
  /**
   * The only host key to accept, as `SHA256:` and its digest in base64. Without it any key is accepted, unless the
   * BMC's TLS certificate is verified.
   */
  hostKey?: string | null;
  /** The TCP port. */
  port: number;
  /** The Kubernetes objects that represent the affected hardware, at most 64. Policies see them as `subjects`. */
  subjects?: ObjectRef[];
  /** The time allowed for connecting, logging in and running the command, in milliseconds. */
  timeoutMs: number;
}

/** Admits the request. */
export interface VerdictAllow {
  verdict: "allow";
}

/** Refuses the request as malformed, with status 400. */
export interface VerdictBadRequest {
  /** The explanation that the API client sees. */
  message: string;
  verdict: "badRequest";
}

/** Refuses the request as forbidden, with status 403. */
export interface VerdictForbid {
  /** The explanation that the API client sees. */
  message: string;
  verdict: "forbid";
}

/** Refuses the request because of one field of the object, with status 422. */
export interface VerdictInvalid {
  /** The path of the field, such as `spec.macAddress`. */
  field: string;
  /** The explanation that the API client sees. */
  message: string;
  /** A Kubernetes cause type, such as `FieldValueDuplicate`. */
  reason: string;
  verdict: "invalid";
}

/** A plugin's answer to an admission request, as `admission.review` returns it. */
export type Verdict = VerdictAllow | VerdictBadRequest | VerdictForbid | VerdictInvalid;
