//! The programs that send data over the network: where to, and which files go along.

use super::code;
use crate::shell::options::{self, Argument};
use crate::shell::{Command, Origins, Place, Script, Word, is_among, located};

/// Every program that [`sending`] knows by its name alone.
pub const NETWORK_PROGRAMS: &str = "curl wget http https xh xhs grpcurl websocat wscat nc ncat netcat telnet ftp socat \
                                    ssh scp sftp rsync dig nslookup host ping traceroute whois mail mailx sendmail";

pub struct Sending {
    pub program: String,
    /// URLs or hosts, as written. None, if the command does not tell.
    pub destinations: Vec<String>,
    pub origins: Origins,
    pub signing: Signing,
    /// All that is written out in the command.
    pub text: String,
    /// The destinations and origins are a guess.
    pub is_guess: bool,
}

/// What goes into an AWS signature, as `curl --aws-sigv4` makes it.
#[derive(Default)]
pub struct Signing {
    /// It signs, and is not sent.
    pub key: Origins,
    /// It is sent with the signature, as the key's id and the session token are.
    pub sent_along: Origins,
}

impl Signing {
    /// Returns all that is used.
    pub fn origins(&self) -> Origins {
        &self.key | &self.sent_along
    }

    /// Adds a login of the form `id:key`. What may be in the id counts as sent.
    fn add_login(&mut self, command: &Command, login: Word) {
        let id = login
            .text
            .split_once(':')
            .map_or(&*login.text, |(id, _)| id);
        let mut in_id = Origins::new();
        let mut is_computed = false;
        for piece in id.split("${").skip(1) {
            let name = piece.split_once('}').map_or("", |(name, _)| name);
            is_computed |= command.variables.contains_key(name);
            in_id.insert(Place::Variable(name.to_owned()).into());
        }
        // Unless the id is made of plain variables, there is no telling which origins are its own.
        if !is_computed && in_id.is_subset(&login.origins) {
            self.key.extend(&login.origins - &in_id);
            self.sent_along.extend(in_id);
        } else {
            self.sent_along.extend(login.origins);
        }
    }
}

const CURL_SHORT: &str = "AbcCdDeEFHKmoPQrtTuUwxXyYz";
const CURL_LONG: &str = "abstract-unix-socket alt-svc aws-sigv4 cacert capath cert cert-type ciphers config \
    connect-timeout connect-to continue-at cookie cookie-jar create-file-mode crlfile curves data data-ascii data-binary \
    data-raw data-urlencode dns-servers doh-url dump-header etag-compare etag-save expand-data expand-header expand-url \
    expect100-timeout form form-string header hsts interface json keepalive-time key key-type limit-rate local-port \
    mail-auth mail-from mail-rcpt max-filesize max-redirs max-time netrc-file noproxy oauth2-bearer output output-dir \
    parallel-max pass pinnedpubkey preproxy proto proto-default proto-redir proxy proxy-header proxy-user quote range \
    rate referer request request-target resolve retry retry-delay retry-max-time socks4 socks4a socks5 socks5-hostname \
    speed-limit speed-time stderr time-cond tls-max trace trace-ascii unix-socket upload-file url url-query user \
    user-agent variable write-out";
const CURL_DATA: &str = "-d -F -H --data --data-ascii --data-binary --data-urlencode --form --header --json --url-query \
                         --variable";
/// With one of these, or `-:`, a request may carry the login unsigned.
const CURL_OTHER_LOGINS: &str = "--next --basic --digest --ntlm --negotiate --anyauth -K --config";
const CURL_DESTINATIONS: &str =
    "--url --expand-url -x --proxy --preproxy --socks4 --socks4a --socks5 --socks5-hostname";
const WGET_LONG: &str = "header post-data post-file body-data body-file method user password http-user http-password \
    output-document output-file user-agent referer timeout tries directory-prefix input-file load-cookies save-cookies";
const HTTPIE_LONG: &str =
    "auth auth-type bearer output session timeout verify cert cert-key proxy print pretty raw";
const RSYNC_LONG: &str =
    "rsh exclude include exclude-from include-from files-from filter rsync-path port chmod chown";
const CLOUD_LONG: &str = "profile region acl endpoint-url exclude include storage-class content-type cache-control sse \
                          project repo";
const PROXY_VARIABLES: &str = "http_proxy https_proxy all_proxy HTTPS_PROXY ALL_PROXY";

pub fn all(script: &Script) -> Vec<Sending> {
    let sockets = script.writes.iter().filter_map(|write| {
        let address = write.socket()?;
        let (destinations, origins) = (
            vec![address.replacen('/', ":", 1)],
            &write.content | &write.target.origins,
        );
        Some(Sending {
            program: "the shell".to_owned(),
            destinations,
            origins,
            signing: Signing::default(),
            text: String::new(),
            is_guess: false,
        })
    });
    script
        .commands
        .iter()
        .filter_map(|command| sending(script, command))
        .chain(sockets)
        .collect()
}

/// What a program's own syntax tells.
#[derive(Default)]
struct Request {
    destinations: Vec<String>,
    files: Vec<String>,
    folders: Vec<String>,
    variables: Vec<String>,
}

fn sending(script: &Script, command: &Command) -> Option<Sending> {
    let split = |short, long| options::split(&command.arguments, short, long);
    let to = |destinations: Vec<String>| Request {
        destinations,
        ..Request::default()
    };
    let plain = if command.is("aws gcloud gh") {
        operands(&split("R", CLOUD_LONG))
    } else {
        Vec::new()
    };
    let subcommand: Vec<&str> = plain
        .iter()
        .map(String::as_str)
        .chain(command.operands())
        .take(2)
        .collect();
    let mut request = match (command.program.as_str(), &subcommand[..]) {
        ("curl", _) => curl(&split(CURL_SHORT, CURL_LONG)),
        ("wget", _) => {
            let arguments = split("OoaPUtTwieB", WGET_LONG);
            Request {
                files: values(&arguments, "--post-file --body-file"),
                ..to(operands(&arguments))
            }
        }
        ("http" | "https" | "xh" | "xhs", _) => httpie(&split("aAop", HTTPIE_LONG)),
        ("nc" | "ncat" | "netcat" | "telnet" | "ftp", _) => {
            to(host_and_port(&operands(&split("wiqpsxXPec", "proxy"))))
        }
        ("socat", _) => socat(command),
        ("openssl", ["s_client", ..]) => to(command
            .texts()
            .skip_while(|text| *text != "-connect")
            .skip(1)
            .take(1)
            .map(str::to_owned)
            .collect()),
        ("ssh" | "sftp", _) => to(operands(&split("BbcDEeFIiJLlmOoPpQRSWw", ""))
            .into_iter()
            .take(1)
            .collect()),
        ("scp", _) => remote_copy(command, operands(&split("cDFiJloPSX", "")))?,
        ("rsync", _) => remote_copy(command, operands(&split("efT", RSYNC_LONG)))?,
        (
            "dig" | "nslookup" | "host" | "ping" | "traceroute" | "whois" | "grpcurl" | "websocat"
            | "wscat",
            _,
        ) => {
            let is_address = |text: &&str| text.contains(['.', '$']) || text.contains("localhost");
            let names = command
                .operands()
                .filter(is_address)
                .filter(|text| !text.contains([' ', '"']));
            to(names.take(1).map(str::to_owned).collect())
        }
        ("git", _)
            if command
                .operands()
                .any(|text| is_among("push pull fetch clone ls-remote remote", text)) =>
        {
            let urls: Vec<_> = command
                .operands()
                .filter(|text| text.contains("://"))
                .map(str::to_owned)
                .collect();
            Some(to(urls)).filter(|request| !request.destinations.is_empty())?
        }
        ("hushgate", ["call", ..]) => own_call(command),
        ("mail" | "mailx" | "sendmail", _) => Request::default(),
        ("gh", ["gist" | "release", ..])
        | ("aws", ["s3", "cp" | "mv" | "sync"])
        | ("gcloud", ["storage", "cp" | "rsync"])
        | ("gsutil", ["cp" | "rsync", ..]) => {
            let mut files = operands(&split("R", CLOUD_LONG));
            // What ends on this machine is a download.
            files
                .last()
                .filter(|last| command.is("gh") || last.contains("://"))?;
            files.retain(|file| !file.contains("://"));
            let folders = if command.is("gh") || command.leaves_out_env_files() {
                Vec::new()
            } else {
                files.clone()
            };
            Request {
                files,
                folders,
                ..Request::default()
            }
        }
        ("gh", ["api", ..]) => {
            let arguments = split("FfHX", "field input");
            let fields = values(&arguments, "-F --field")
                .into_iter()
                .filter_map(|field| attached(&field));
            let files: Vec<_> = fields.chain(values(&arguments, "--input")).collect();
            Some(Request {
                files,
                ..Request::default()
            })
            .filter(|request| !request.files.is_empty())?
        }
        ("docker" | "podman", ["login", ..]) => to(vec![
            operands(&split("up", "username password")).get(1)?.clone(),
        ]),
        ("pip" | "pip3" | "uv" | "npm" | "open" | "xdg-open", _) => {
            let is_loaded = |word: &&Word| !word.origins.is_empty() && word.text.contains("://");
            to(vec![
                command
                    .arguments
                    .iter()
                    .find(is_loaded)?
                    .text
                    .trim_start_matches("git+")
                    .to_owned(),
            ])
        }
        ("gh", ["issue" | "pr", ..]) => Request {
            files: values(&split("Fbt", "body-file body title"), "-F --body-file"),
            ..Request::default()
        },
        _ => return code::sending(script, command),
    };
    let proxies = command
        .variables
        .iter()
        .filter(|(name, proxy)| is_among(PROXY_VARIABLES, name) && !proxy.text.is_empty());
    request
        .destinations
        .extend(proxies.map(|(_, proxy)| proxy.text.clone()));

    let Uses {
        sent: mut origins,
        signing,
    } = uses(command);
    origins.extend(
        request
            .files
            .iter()
            .flat_map(|name| script.file(&command.directory, name)),
    );
    origins.extend(
        request
            .folders
            .iter()
            .map(|name| Place::Folder(located(&command.directory, name)).into()),
    );
    origins.extend(
        request
            .variables
            .into_iter()
            .map(|name| Place::Variable(name).into()),
    );
    let text = command
        .texts()
        .chain([command.input.text.as_str()])
        .collect::<Vec<_>>()
        .join(" ");
    Some(Sending {
        program: command.program.clone(),
        destinations: request.destinations,
        origins,
        signing,
        text,
        is_guess: false,
    })
}

/// What a command's arguments and its input are made of, by what the program does with them.
struct Uses {
    sent: Origins,
    signing: Signing,
}

fn uses(command: &Command) -> Uses {
    let arguments = options::split(&command.arguments, CURL_SHORT, CURL_LONG);
    if !command.is("curl") || !signs_every_request(&arguments) {
        return Uses {
            sent: command.origins(),
            signing: Signing::default(),
        };
    }
    let mut uses = Uses {
        sent: command.input.origins.clone(),
        signing: Signing::default(),
    };
    for Argument { option, value } in arguments {
        if is_among("-u --user", &option) {
            uses.signing.add_login(command, value);
        } else if is_among("-H --header", &option) && is_header(&value.text, "x-amz-security-token")
        {
            uses.signing.sent_along.extend(value.origins);
        } else {
            uses.sent.extend(value.origins);
        }
    }
    uses
}

/// Tells whether curl, given these arguments, uses its login for AWS signatures and nothing else.
fn signs_every_request(arguments: &[Argument]) -> bool {
    let providers = values(arguments, "--aws-sigv4");
    // curl signs nothing if the request has this header already.
    let has_own_login = values(arguments, "-H --header")
        .iter()
        .any(|line| is_header(line, "authorization"));
    let has_other_login = arguments.iter().any(|Argument { option, .. }| {
        let is_next = !option.starts_with("--") && option.contains(':');
        is_next || is_among(CURL_OTHER_LOGINS, option)
    });
    !providers.is_empty()
        && !providers.iter().any(String::is_empty)
        && !has_own_login
        && !has_other_login
}

fn is_header(line: &str, name: &str) -> bool {
    line.split_once(':')
        .is_some_and(|(own, _)| own.trim().eq_ignore_ascii_case(name))
}

fn values(arguments: &[Argument], options: &str) -> Vec<String> {
    let wanted = arguments
        .iter()
        .filter(|argument| is_among(options, &argument.option));
    wanted.map(|argument| argument.value.text.clone()).collect()
}

fn operands(arguments: &[Argument]) -> Vec<String> {
    arguments
        .iter()
        .filter(|argument| argument.option.is_empty())
        .map(|argument| argument.value.text.clone())
        .collect()
}

/// The file in `@file`, `name@file`, `name=@file;type=…` or `name=<file`.
fn attached(value: &str) -> Option<String> {
    let (name, file) = value.split_once(['@', '<'])?;
    let is_name = !name.trim_end_matches([':', '=']).contains([' ', '=', '"']);
    is_name.then(|| {
        file.split(';')
            .next()
            .unwrap_or(file)
            .trim_matches('"')
            .to_owned()
    })
}

fn curl(arguments: &[Argument]) -> Request {
    let mut destinations = [operands(arguments), values(arguments, CURL_DESTINATIONS)].concat();
    // `host:port:address` and `host:port:other:port`
    let detours = values(arguments, "--resolve --connect-to");
    destinations.extend(
        detours
            .iter()
            .filter_map(|detour| detour.splitn(3, ':').nth(2))
            .map(str::to_owned),
    );
    let mut files: Vec<String> = values(arguments, CURL_DATA)
        .iter()
        .filter_map(|value| attached(value))
        .collect();
    let uploads = values(arguments, "-T --upload-file -K --config");
    files.extend(
        uploads
            .iter()
            .flat_map(|names| names.split(['{', ',', '}']))
            .map(str::to_owned),
    );
    let imported = values(arguments, "--variable");
    let variables = imported
        .iter()
        .filter_map(|value| Some(value.strip_prefix('%')?.split('=').next()?.to_owned()));
    Request {
        destinations,
        files,
        folders: Vec::new(),
        variables: variables.collect(),
    }
}

fn httpie(arguments: &[Argument]) -> Request {
    let is_method = |word: &String| {
        is_among(
            "GET POST PUT PATCH DELETE HEAD OPTIONS",
            &word.to_ascii_uppercase(),
        )
    };
    let mut words = operands(arguments).into_iter().skip_while(is_method);
    let url = words.next().map(|url| {
        if url.starts_with(':') {
            format!("localhost{url}")
        } else {
            url
        }
    });
    let files = words.filter_map(|item| attached(&item)).collect();
    Request {
        destinations: url.into_iter().collect(),
        files,
        ..Request::default()
    }
}

fn host_and_port(operands: &[String]) -> Vec<String> {
    match operands {
        [host, port, ..] if !host.contains(':') => vec![format!("{host}:{port}")],
        _ => operands.iter().take(1).cloned().collect(),
    }
}

fn socat(command: &Command) -> Request {
    let mut request = Request::default();
    for address in command
        .operands()
        .filter_map(|address| address.split(',').next())
    {
        let (kind, rest) = address.split_once(':').unwrap_or(("file", address));
        let is_remote = ["tcp", "udp", "ssl", "openssl"]
            .iter()
            .any(|start| kind.to_ascii_lowercase().starts_with(start));
        if is_remote {
            &mut request.destinations
        } else {
            &mut request.files
        }
        .push(rest.to_owned());
    }
    request
}

/// `None` unless the target is on another machine.
fn remote_copy(command: &Command, mut files: Vec<String>) -> Option<Request> {
    let target = files.pop()?;
    let unknown = (command.is("scp") && target.starts_with('$')).then_some((target.as_str(), ""));
    let (host, rest) = target
        .split_once(':')
        .filter(|(host, _)| !host.contains('/'))
        .or(unknown)?;
    let destination = if rest.starts_with("//") {
        &target
    } else {
        host
    };
    let is_recursive = command.has_option("ra")
        || command
            .texts()
            .any(|text| is_among("--archive --recursive", text));
    let folders = if is_recursive && !command.leaves_out_env_files() {
        files.clone()
    } else {
        Vec::new()
    };
    Some(Request {
        destinations: vec![destination.to_owned()],
        files,
        folders,
        variables: Vec::new(),
    })
}

/// `hushgate call` keeps a key to its hosts by itself, but only warns of one that has none.
fn own_call(command: &Command) -> Request {
    let arguments = options::split(
        &command.arguments,
        "XHd",
        "method header data data-file bearer basic timeout",
    );
    let destinations = operands(&arguments)
        .into_iter()
        .filter(|word| word.contains("://"))
        .collect();
    let mut variables = values(&arguments, "--bearer --basic");
    variables = variables
        .iter()
        .flat_map(|names| names.split(':'))
        .map(str::to_owned)
        .collect();
    variables.extend(
        command
            .texts()
            .flat_map(hushgate_core::name::placeholders)
            .map(str::to_owned),
    );
    let files = values(&arguments, "--data-file");
    Request {
        destinations,
        files,
        folders: Vec::new(),
        variables,
    }
}
