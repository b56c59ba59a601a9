//! Reads the user's kubeconfig files, or what a pod is told of its own cluster.

use super::credentials::{Credentials, Plugin, Token};
use super::server::Server;
use super::{Cluster, items, text};
use crate::engine::trust::Trust;
use crate::error::{Error, Result};
use crate::sys;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use yaml_rust2::{Yaml, YamlLoader};

const MAX_FILE: u64 = 16 << 20;

const OWN_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Ways to log in that we lack. To pass over one would be to act as somebody else.
const UNSUPPORTED: [&str; 7] =
    ["auth-provider", "username", "password", "as", "as-uid", "as-groups", "as-user-extra"];

/// Of the named context, or else the current one.
pub fn cluster(context: Option<&str>) -> Result<Cluster> {
    let paths: Vec<_> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).filter(|it| !it.as_os_str().is_empty()).collect(),
        None => sys::dirs::home().iter().map(|home| home.join(".kube").join("config")).collect(),
    };
    let files = paths.iter().filter_map(|path| File::read(path).transpose());
    let files = files.collect::<Result<Vec<_>>>()?;
    if !files.is_empty() {
        return of_context(&files, context);
    }
    if let Some(own) = context.is_none().then(own_cluster).flatten() {
        return own.map_err(|why| Error::new(format!("cannot use this pod's account: {why}")));
    }
    let places: Vec<_> = paths.iter().map(|path| format!(" at {}", path.display())).collect();
    Err(Error::new(format!("there is no kubeconfig{}", places.join(" or")))
        .hint("name the cluster's in KUBECONFIG"))
}

fn own_cluster() -> Option<Result<Cluster, String>> {
    let host = env::var("KUBERNETES_SERVICE_HOST").ok().filter(|it| !it.is_empty())?;
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let url = format!("https://{host}:{}", env::var("KUBERNETES_SERVICE_PORT").ok()?);
    let account = Path::new(OWN_ACCOUNT);
    let cluster = || {
        let namespace = read(&account.join("namespace"))?;
        let token = Token::File(account.join("token"));
        Ok(Cluster {
            context: None,
            namespace: String::from_utf8_lossy(&namespace).trim().into(),
            server: Server::new(&url, None, Trust::Roots(read(&account.join("ca.crt"))?))?,
            credentials: Credentials::new("this pod's account".into(), None, Some(token)),
        })
    };
    Some(cluster())
}

fn of_context(files: &[File], name: Option<&str>) -> Result<Cluster> {
    let current = || files.iter().find_map(|file| text(&file.content["current-context"]));
    let name = name.or_else(current).ok_or_else(|| {
        Error::new("the kubeconfig has no current context")
            .hint("name one in the config's `kubernetes.context`")
    })?;
    let context = Entry::find(files, "context", name)?;
    let cluster = context.text("cluster").ok_or_else(|| context.error("it names no cluster"))?;
    let cluster = Entry::find(files, "cluster", cluster)?;
    let credentials = match context.text("user") {
        Some(user) => {
            let user = Entry::find(files, "user", user)?;
            credentials(&user, &cluster).map_err(|why| user.error(&why))?
        }
        None => Credentials::new("a context without a user".into(), None, None),
    };
    Ok(Cluster {
        context: Some(name.into()),
        namespace: context.text("namespace").unwrap_or("default").into(),
        server: server(&cluster).map_err(|why| cluster.error(&why))?,
        credentials,
    })
}

fn server(cluster: &Entry) -> Result<Server, String> {
    let is_unchecked = cluster.fields["insecure-skip-tls-verify"] == true;
    let trust = match (cluster.pem("certificate-authority")?, is_unchecked) {
        (Some(_), true) => return Err("it has an authority and `insecure-skip-tls-verify`".into()),
        (Some(roots), false) => Trust::Roots(roots),
        (None, true) => Trust::Anyone,
        (None, false) => Trust::System,
    };
    let url = cluster.text("server").ok_or("it has no `server`")?;
    let mut server = Server::new(url, cluster.text("tls-server-name"), trust)?;
    cluster.text("proxy-url").map(|proxy| server.use_proxy(proxy)).transpose()?;
    Ok(server)
}

fn credentials(user: &Entry, cluster: &Entry) -> Result<Credentials, String> {
    let is_set = |name: &&str| !user.fields[name].is_null() && user.fields[name] != "";
    if let Some(name) = UNSUPPORTED.into_iter().find(is_set) {
        return Err(format!("`{name}` is not supported: use a certificate, a token or `exec`"));
    }
    let certificate = match (user.pem("client-certificate")?, user.pem("client-key")?) {
        (Some(chain), Some(key)) => Some((chain, key)),
        (None, None) => None,
        _ => return Err("it needs both `client-certificate` and `client-key`".into()),
    };
    let token = match (user.text("tokenFile"), user.text("token"), &user.fields["exec"]) {
        (Some(path), ..) => Some(Token::File(user.file.beside(path))),
        (_, Some(token), _) => Some(Token::Fixed(token.into())),
        (.., exec) if exec.is_null() || certificate.is_some() => None,
        (.., exec) => Some(Token::Plugin(plugin(exec, user.file, cluster)?)),
    };
    Ok(Credentials::new(format!("the user `{}`", user.name), certificate, token))
}

fn plugin(exec: &Value, file: &File, cluster: &Entry) -> Result<Plugin, String> {
    let command = text(&exec["command"]).ok_or("its `exec` has no `command`")?;
    let version = text(&exec["apiVersion"]).ok_or("its `exec` has no `apiVersion`")?;
    if exec["interactiveMode"] == "Always" {
        return Err("`interactiveMode: Always` is not supported: a plugin gets no input".into());
    }
    let mut request =
        serde_json::json!({"apiVersion": version, "kind": "ExecCredential", "spec": {}});
    request["spec"]["interactive"] = false.into();
    if exec["provideClusterInfo"] == true {
        let info = &mut request["spec"]["cluster"];
        for name in ["server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url"] {
            info[name] = cluster.fields[name].clone();
        }
        let roots = cluster.pem("certificate-authority")?;
        info["certificate-authority-data"] = roots.map(|pem| STANDARD.encode(pem)).into();
        let extensions = items(&cluster.fields["extensions"]);
        let own = extensions.iter().find(|it| it["name"] == "client.authentication.k8s.io/exec");
        info["config"] = own.map(|it| it["extension"].clone()).into();
    }
    let variable = |it: &Value| (word(&it["name"]), word(&it["value"]).into());
    let mut variables: Vec<_> = items(&exec["env"]).iter().map(variable).collect();
    variables.push(("KUBERNETES_EXEC_INFO".into(), request.to_string().into()));
    let is_path = command.contains(std::path::is_separator);
    Ok(Plugin {
        command: if is_path { file.beside(command) } else { command.into() },
        arguments: items(&exec["args"]).iter().map(|it| word(it).into()).collect(),
        variables,
        install_hint: text(&exec["installHint"]).map(String::from),
    })
}

fn word(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let read = sys::read_file_within(path, MAX_FILE);
    read.map_err(|error| format!("cannot read {}: {}", path.display(), sys::describe(&error)))
}

struct File {
    path: PathBuf,
    content: Value,
}

impl File {
    /// `None` if there is none.
    fn read(path: &Path) -> Result<Option<Self>> {
        if path.metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(None);
        }
        let bytes = read(path).map_err(Error::new)?;
        Self::parse(&std::path::absolute(path).unwrap_or(path.into()), &bytes).map(Some)
    }

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        // The line is not shown, since it may hold a key.
        let invalid = |why| Error::new(format!("invalid kubeconfig {}: {why}", path.display()));
        let source = str::from_utf8(bytes).map_err(|_| invalid("it is not UTF-8".into()))?;
        let documents = YamlLoader::load_from_str(source.trim_start_matches('\u{feff}'));
        let documents = documents.map_err(|error| {
            invalid(format!("line {}: {}", error.marker().line(), error.info()))
        })?;
        match documents.first().map(json).unwrap_or_default() {
            content @ (Value::Object(_) | Value::Null) => Ok(Self { path: path.into(), content }),
            _ => Err(invalid("it is not a mapping".into())),
        }
    }

    fn beside(&self, relative: &str) -> PathBuf {
        self.path.parent().unwrap_or(&self.path).join(relative)
    }
}

/// A kubeconfig has no numbers, so what looks like one is a name.
fn json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
        Yaml::Integer(number) => number.to_string().into(),
        Yaml::Boolean(switch) => (*switch).into(),
        Yaml::Array(items) => items.iter().map(json).collect(),
        Yaml::Hash(fields) => {
            fields.iter().filter_map(|(name, value)| Some((name.as_str()?, json(value)))).collect()
        }
        _ => Value::Null,
    }
}

/// A context, cluster or user.
struct Entry<'a> {
    kind: &'a str,
    name: &'a str,
    fields: &'a Value,
    file: &'a File,
}

impl<'a> Entry<'a> {
    /// The first file that has the name decides.
    fn find(files: &'a [File], kind: &'a str, name: &'a str) -> Result<Self> {
        let list = |file: &'a File| items(&file.content[format!("{kind}s")]);
        let all = || files.iter().flat_map(|file| list(file).iter().map(move |it| (file, it)));
        let (file, entry) = all().find(|(_, it)| it["name"] == name).ok_or_else(|| {
            Error::new(format!("the kubeconfig has no {kind} `{name}`"))
                .suggest(name, all().filter_map(|(_, it)| it["name"].as_str()))
        })?;
        Ok(Self { kind, name, fields: &entry[kind], file })
    }

    fn text(&self, field: &str) -> Option<&'a str> {
        text(&self.fields[field])
    }

    /// What `FIELD-data` holds, or else the file that the field names.
    fn pem(&self, field: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(data) = self.text(&format!("{field}-data")) else {
            return self.text(field).map(|path| read(&self.file.beside(path))).transpose();
        };
        let decoded = STANDARD.decode(data.split_whitespace().collect::<String>());
        decoded.map(Some).map_err(|_| format!("`{field}-data` is not base64"))
    }

    fn error(&self, why: &str) -> Error {
        let Self { kind, name, file, .. } = self;
        Error::new(format!("cannot use the {kind} `{name}` of {}: {why}", file.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &str = "current-context: a\ncontexts:\n- name: a\n  context:\n    cluster: c\n    \
        namespace: 12\nclusters:\n- cluster: {server: 'https://first/k8s/'}  # note\n  name: c\n";

    fn load(texts: &[&str], context: Option<&str>) -> Result<Cluster> {
        let files = texts.iter().map(|text| File::parse("/kube/config".as_ref(), text.as_bytes()));
        of_context(&files.collect::<Result<Vec<_>>>()?, context)
    }

    fn refusal(texts: &[&str]) -> String {
        load(texts, None).err().expect("a refusal").to_string()
    }

    #[test]
    fn every_spelling_gives_one_cluster() {
        let json = "{\n\t\"current-context\": \"a\",\n\t\"contexts\": [{\"name\":\"a\",\"context\":\
            {\"cluster\":\"c\",\"namespace\":\"12\"}}],\"clusters\":[{\"name\":\"c\",\"cluster\":\
            {\"server\":\"https:\\/\\/first/k8s/\"}}]}";
        for text in [BLOCK, &format!("\u{feff}{}", BLOCK.replace('\n', "\r\n")), json] {
            let cluster = load(&[text], None).unwrap();
            assert_eq!(cluster.key(), "https://first/k8s/ 12");
            assert_eq!(cluster.server.request("GET", "/version").target, "/k8s/version");
        }
    }

    #[test]
    fn the_first_file_to_name_an_entry_wins() {
        let second = "current-context: b\ncontexts: [{name: b, context: {cluster: c}}]\n\
            clusters: [{name: c, cluster: {server: 'https://second'}}]";
        assert_eq!(load(&["", BLOCK, second], None).unwrap().key(), "https://first/k8s/ 12");
        assert_eq!(load(&[BLOCK, second], Some("b")).unwrap().key(), "https://first/k8s/ default");
    }

    #[test]
    fn a_fault_is_named_without_the_text_around_it() {
        let broken = refusal(&["users:\n- user: {token: \"secret}\n"]);
        assert!(broken.contains("/kube/config: line") && !broken.contains("secret"), "{broken}");
        assert!(refusal(&["current-context: b", BLOCK]).contains("no context `b`"));
        let other = "contexts: [{name: a, context: {cluster: c, user: u}}]\n\
            users: [{name: u, user: {token: t, as: root}}]";
        assert!(refusal(&[other, BLOCK]).contains("`as` is not supported"));
    }
}
