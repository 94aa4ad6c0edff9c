//! Tells from a name that its value is made to be seen.
//!
//! Every list says what is public, so a name that none of them knows keeps its value secret.

use hushgate_core::name::{self, Hint};
use hushgate_core::text::{self, is_among};

/// The words that make a name a secret's, whatever else it says.
const SECRET_WORDS: &str = "secret secrets private priv pk psk signing session sess cookie salt \
    pepper seed mnemonic credential credentials encryption hmac bearer refresh recovery";

/// The words that do so too, unless the name is that of somebody's id.
const MIGHTY_WORDS: &str = "admin master root";

/// The things whose ids open nothing.
const KINDS_OF_ID: &str = "account ad ads adsense agent ami analytics app application assistant \
    audience base board bot bucket build bundle business calendar campaign catalog category chain \
    channel chat client cloudfront cluster collection commit company container contract customer \
    dashboard database dataset db deployment device directory distribution doc document drive \
    entity environment file flow folder form function ga group gsheet gtag gtm guild hosted hotjar image \
    index installation instance issuer kms list location map measurement merchant model namespace \
    network object offer org organisation organization page partner phone pipeline pixel place \
    plan playlist pool portal price principal product profile program project property publisher \
    queue region repo repository resource segment sender server service sheet sheets shop site \
    space spreadsheet store stream subnet subscription table tag team template tenant tracking \
    user variant video view voice vpc website widget workflow workspace zone \
    apple auth discord facebook github gitlab google linkedin twitter";

/// The services that call their secret key an app's id.
const SERVICES_WITH_SECRET_IDS: &str = "weather openweather openweathermap owm wolfram exchange \
    openexchangerates oxr webhook hook infura blockfrost alchemy unsplash groupme apim vmess vless \
    xray";

/// The last words that name an id by themselves.
const IDS_BY_THEMSELVES: &str = "tenant subscription project price spreadsheet sheet clientid \
    appid tenantid projectid";

const DIGEST_WORDS: &str = "commit sha revision rev digest checksum fingerprint thumbprint md \
    etag release version tag";

/// The words that may follow the word for a digest, and say which one it is.
const KINDS_OF_DIGEST: &str = "hash ref id short long full prod production dev staging test old \
    new previous linux darwin windows amd arm x";

/// What a hash may be of. Telegram's `API_HASH` and a password's hash are secrets.
const HASHED_THINGS: &str = "git build content file asset image tx transaction block code source";

/// The prefixes under which a framework puts a variable into what browsers get, and that say so.
const PUBLIC_PREFIXES: [&str; 3] = ["NEXT_PUBLIC_", "EXPO_PUBLIC_", "NUXT_PUBLIC_"];

/// Those that do not say so clearly, and that people therefore give to secret keys by mistake.
const BUNDLER_PREFIXES: [&str; 5] = ["VITE_", "REACT_APP_", "VUE_APP_", "GATSBY_", "PUBLIC_"];

/// The services whose keys are made for browsers.
const BROWSER_SERVICES: &str = "firebase maps mapbox maptiler posthog mixpanel amplitude segment \
    rudderstack hotjar logrocket bugsnag growthbook pusher tinymce";

/// Those that have a key for browsers beside their secret ones, with the word that tells it.
const BROWSER_KEYS: [(&str, &str); 2] = [
    (
        "algolia typesense meilisearch docsearch",
        "search docsearch",
    ),
    ("paddle datadog dd statsig launchdarkly plaid", "client"),
];

/// The services whose site key is shown on a page. Elsewhere that name is a secret's.
const CAPTCHAS: &str = "captcha recaptcha hcaptcha turnstile cloudflare cf google";

/// A name, taken apart.
pub struct Name<'n> {
    whole: &'n str,
    /// The name without a framework's prefix.
    own: &'n str,
    /// The words of that, in lower case.
    words: Vec<String>,
}

impl<'n> Name<'n> {
    pub fn of(whole: &'n str) -> Self {
        let mut prefixes = PUBLIC_PREFIXES.iter().chain(&BUNDLER_PREFIXES);
        let own = match prefixes.find_map(|prefix| whole.strip_prefix(prefix)) {
            Some(own) if !whole.starts_with("PUBLIC_KEY") => own,
            _ => whole,
        };
        let words = text::words(own.as_bytes())
            .map(|word| own[word].to_ascii_lowercase())
            .collect();
        Self { whole, own, words }
    }

    /// Returns whether one of the words is in `list`, which has spaces between its words.
    pub fn has_any(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_among(list, word))
    }

    /// Returns whether a person chose the value, which may then look like anything.
    pub fn is_of_a_password(&self) -> bool {
        let mut words = self.words.iter();
        words.any(|word| name::mention(word.as_bytes()) == Hint::Password)
    }

    /// Returns whether the name says outright that the value is secret.
    pub fn tells_of_a_secret(&self) -> bool {
        let is_secret_word = |word: &String| {
            word.ends_with("secret") || word.ends_with("secretkey") || word.ends_with("privatekey")
        };
        self.has_any(SECRET_WORDS)
            || self.words.iter().any(is_secret_word)
            || self.has_pair("service server", "role key token")
            || (self.has_any(MIGHTY_WORDS) && !self.ends_in_pair(KINDS_OF_ID, "id ids"))
    }

    /// Returns whether the name is that of a key or a token, and not of something about one.
    pub fn is_of_a_credential(&self) -> bool {
        self.hint().is_secret() && !self.ends_in("id ids integrity digest checksum")
    }

    pub fn is_of_an_id(&self) -> bool {
        if self.ends_in_pair("tenant", "id") || self.words == ["api", "client", "id"] {
            return true;
        }
        let is_credential = self.has_any("token access api apikey license licence")
            || self.has_any(SERVICES_WITH_SECRET_IDS);
        if is_credential || self.hint().is_secret() && !self.ends_in("id ids") {
            return false;
        }
        if self.ends_in(IDS_BY_THEMSELVES) {
            return true;
        }
        self.has_pair(KINDS_OF_ID, "id ids sid uuid guid")
            || (self.ends_in("id ids") && self.has_any(KINDS_OF_ID) && !self.has_any("auth"))
            || (self.ends_in("id") && self.has_pair("key", "id"))
    }

    pub fn is_of_a_digest(&self) -> bool {
        // In `RELEASE_SIGNER` the digest's word only says what something else is for.
        let mut words = self.words.iter().rev();
        let subject = words.find(|word| {
            !is_among(KINDS_OF_DIGEST, word) && !word.bytes().all(|byte| byte.is_ascii_digit())
        });
        let is_digest = subject.is_some_and(|word| is_among(DIGEST_WORDS, word))
            || self.has_pair(HASHED_THINGS, "hash ref");
        is_digest && !self.mentions_a_secret()
    }

    /// Returns whether the name says outright that its value is an address on a chain.
    pub fn is_of_an_address(&self) -> bool {
        self.ends_in("address addr contract")
    }

    /// Returns whether a value in the form of an address is one. A token may be a currency.
    pub fn may_be_of_an_address(&self) -> bool {
        let is_currency = self.ends_in("token") && !self.has_any("api access auth bot device");
        (is_currency || !self.mentions_a_secret()) && !self.has_any(CAPTCHAS)
    }

    /// Returns whether the name is that of an account on a chain that does not write it in hex.
    pub fn is_of_an_account_on_a_chain(&self) -> bool {
        self.ends_in("mint")
            || (self.ends_in("address") && self.has_any("contract wallet mint token program"))
    }

    pub fn is_of_a_public_key(&self) -> bool {
        let is_site_key = self.has_pair("site", "key keys") || self.has_any("sitekey");
        self.has_pair("public pub publishable anon", "key keys")
            || self.has_pair("publishable", "api token")
            || self.has_any("publickey pubkey")
            || (is_site_key && (self.has_any(CAPTCHAS) || self.has_prefix()))
            || self.ends_in_pair("site domain", "verification")
    }

    /// Returns whether the name is that of a public key which is known to have 64 hex digits.
    pub fn is_of_a_public_key_in_hex(&self) -> bool {
        self.is_of_a_public_key() && self.has_any("discord nostr ed")
    }

    pub fn is_of_a_google_browser_key(&self) -> bool {
        let is_firebases = self.has_any("firebase")
            && self.has_pair("firebase config web android ios", "api apikey key");
        is_firebases || (self.has_prefix() && self.has_any("maps map places"))
    }

    /// Returns whether a framework ships the value to browsers, and it is made for that.
    ///
    /// People give these prefixes to secret keys too, so a key needs a service that is known.
    pub fn is_for_browsers(&self) -> bool {
        if !self.has_prefix() {
            return false;
        }
        let mut keys = BROWSER_KEYS.iter();
        if self.has_any(BROWSER_SERVICES)
            || keys.any(|(services, kind)| self.has_any(services) && self.has_any(kind))
        {
            return true;
        }

        let says_public = PUBLIC_PREFIXES
            .iter()
            .any(|prefix| self.whole.starts_with(prefix));
        !self.mentions_a_secret()
            && !self.has_any(SERVICES_WITH_SECRET_IDS)
            && (says_public || self.ends_in("id ids"))
    }

    fn has_prefix(&self) -> bool {
        self.own.len() < self.whole.len()
    }

    fn hint(&self) -> Hint {
        name::hint(self.own.as_bytes())
    }

    fn mentions_a_secret(&self) -> bool {
        name::mention(self.own.as_bytes()).is_secret()
    }

    fn ends_in(&self, list: &str) -> bool {
        self.words.last().is_some_and(|word| is_among(list, word))
    }

    /// Returns whether the last two words are one of `firsts` and one of `seconds`.
    fn ends_in_pair(&self, firsts: &str, seconds: &str) -> bool {
        match &self.words[..] {
            [.., first, second] => is_among(seconds, second) && is_among(firsts, first),
            _ => false,
        }
    }

    /// Returns whether a word of `firsts` is followed at once by one of `seconds`.
    fn has_pair(&self, firsts: &str, seconds: &str) -> bool {
        // The short list comes first, since this runs for every key.
        let mut pairs = self.words.windows(2);
        pairs.any(|pair| is_among(seconds, &pair[1]) && is_among(firsts, &pair[0]))
    }
}
