use htx_testkit::http::{Answer, Served};
use htx_testkit::{assert_has, assert_lacks};
use serde_json::{Value, json};

use super::status;
use crate::{eventually, project};

const REDIRECT: &str = "https://client.example/back?own=1";
/// The example of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

type Fields<'a> = [(&'a str, &'a str)];

/// `usual`, with `changed` over it.
fn encoded(usual: &Fields<'_>, changed: &Fields<'_>) -> String {
    let kept = usual.iter().filter(|(name, _)| changed.iter().all(|(other, _)| other != name));
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(kept.chain(changed)).finish()
}

struct Client {
    id: String,
    owner_secret: String,
}

fn register(server: &Served, facts: &Value) -> Answer {
    server.send("POST", "/register", &[("content-type", "application/json")], &facts.to_string())
}

impl Client {
    fn new(server: &Served, owner_secret: String) -> Self {
        let facts = json!({"client_name": "<b>Notes</b>", "redirect_uris": [REDIRECT, "http://127.0.0.1:9/back"]});
        Self { id: register(server, &facts).json()["client_id"].as_str().unwrap().to_owned(), owner_secret }
    }

    fn asking(&self) -> Vec<(&str, &str)> {
        let fixed = [
            ("response_type", "code"),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("state", "a&b"),
        ];
        [&fixed[..], &[("client_id", &self.id), ("redirect_uri", REDIRECT)]].concat()
    }

    fn post(&self, server: &Served, path: &str, usual: &Fields<'_>, changed: &Fields<'_>) -> Answer {
        server.send("POST", path, &[("content-type", "application/x-www-form-urlencoded")], &encoded(usual, changed))
    }

    fn consent(&self, server: &Served, changed: &Fields<'_>) -> Answer {
        let given =
            [("project", "my project"), ("profile", "reviewer"), ("secret", &self.owner_secret), ("decision", "allow")];
        self.post(server, "/authorize", &[&self.asking()[..], &given].concat(), changed)
    }

    fn code(&self, server: &Served) -> String {
        let answer = self.consent(server, &[]);
        let (start, end) =
            (format!("{REDIRECT}&code="), format!("&state=a%26b&{}", encoded(&[("iss", &server.origin)], &[])));
        answer
            .header("location")
            .strip_prefix(&start)
            .and_then(|rest| rest.strip_suffix(&end))
            .unwrap_or_else(|| panic!("{answer:?}"))
            .to_owned()
    }

    fn redeem(&self, server: &Served, code: &str, changed: &Fields<'_>) -> Value {
        let usual = [
            ("grant_type", "authorization_code"),
            ("client_id", &self.id),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
        ];
        self.post(server, "/token", &usual, changed).json()
    }

    fn refresh(&self, server: &Served, tokens: &Value) -> Value {
        let fields = [
            ("grant_type", "refresh_token"),
            ("client_id", &self.id),
            ("refresh_token", tokens["refresh_token"].as_str().unwrap()),
        ];
        self.post(server, "/token", &fields, &[]).json()
    }
}

fn works(server: &Served, tokens: &Value) -> bool {
    status(server, tokens["access_token"].as_str().unwrap()) == 200
}

#[test]
fn consent_needs_the_owner_and_exactly_what_was_registered() {
    let project = project();
    let server = project.serve(&[]);
    let client = Client::new(&server, project.owner_secret());
    let page = server.get(&format!("/authorize?{}", encoded(&client.asking(), &[("scope", "profile:reviewer")])));
    for part in ["&lt;b&gt;Notes", "https://client.example<", "selected>my project", "selected>reviewer"] {
        assert_has(&page.body, part);
    }
    assert_has(page.header("content-security-policy"), "frame-ancestors 'none'");
    for wrong in [
        ("redirect_uri", "https://client.example/back"),
        ("redirect_uri", "http://127.0.0.2:9/back"),
        ("code_challenge_method", "plain"),
        ("code_challenge", ""),
        ("response_type", "token"),
        ("resource", "https://other.example/mcp"),
        ("client_id", "unknown"),
        ("project", "another"),
    ] {
        let answer = client.consent(&server, &[wrong]);
        assert_eq!((answer.status, answer.header("location")), (400, ""), "{wrong:?}");
    }
    assert_has(
        client.consent(&server, &[("redirect_uri", "http://127.0.0.1:10/back")]).header("location"),
        ":10/back?code=",
    );
    assert_has(
        client.consent(&server, &[("decision", "refuse"), ("secret", "")]).header("location"),
        "error=access_denied",
    );
    assert_eq!(
        [(); 6].map(|()| client.consent(&server, &[("secret", "a guess")]).status),
        [403, 403, 403, 403, 403, 429]
    );
    assert_eq!(client.consent(&server, &[]).status, 429);
    for address in ["http://client.example/back", "javascript:alert(1)", "https://client.example/#part", "/back"] {
        assert_eq!(register(&server, &json!({"redirect_uris": [address]})).json()["error"], "invalid_redirect_uri");
    }
    assert_eq!(
        (0..100).position(|_| register(&server, &json!({"redirect_uris": ["notes://back"]})).status == 429),
        Some(59)
    );
}

#[test]
fn a_code_works_once_and_only_for_its_client_verifier_and_redirect() {
    let project = project();
    let server = project.serve(&[]);
    let [client, other] = [(); 2].map(|()| Client::new(&server, project.owner_secret()));
    let verifier = VERIFIER.replace('d', "e");
    for wrong in [
        ("code_verifier", &*verifier),
        ("code_verifier", ""),
        ("redirect_uri", "http://127.0.0.1:9/back"),
        ("client_id", &other.id),
        ("resource", "https://other.example"),
    ] {
        let answer = client.redeem(&server, &client.code(&server), &[wrong]);
        assert!(answer["error"].is_string() && answer["access_token"].is_null(), "{wrong:?}");
    }
    let code = client.code(&server);
    let tokens = client.redeem(&server, &code, &[("resource", &format!("{}/mcp", server.origin))]);
    assert!(works(&server, &tokens));
    assert_eq!([&code, tokens["refresh_token"].as_str().unwrap()].map(|token| status(&server, token)), [401; 2]);
    let listed = server.request(tokens["access_token"].as_str().unwrap(), "tools/list", json!({})).body;
    assert_lacks(&listed, "git-committer");
    assert_eq!(client.redeem(&server, &code, &[])["error"], "invalid_grant");
    assert!(!works(&server, &tokens));
    let confidential =
        register(&server, &json!({"redirect_uris": [REDIRECT], "token_endpoint_auth_method": "client_secret_post"}))
            .json();
    let client = Client { id: confidential["client_id"].as_str().unwrap().to_owned(), ..client };
    let code = client.code(&server);
    assert_eq!(client.redeem(&server, &code, &[])["error"], "invalid_client");
    assert!(works(
        &server,
        &client.redeem(&server, &code, &[("client_secret", confidential["client_secret"].as_str().unwrap())])
    ));
}

#[test]
fn tokens_rotate_expire_survive_a_restart_and_end_when_reused_or_revoked() {
    let project = project();
    let server = project.serve(&[]);
    let (client, port) = (Client::new(&server, project.owner_secret()), server.port().to_owned());
    let [first, revoked] = [(); 2].map(|()| client.redeem(&server, &client.code(&server), &[]));
    assert!(!works(&project.serve(&[]), &first), "another address is another audience");
    drop(server);
    let server = project.configure("oauth.toml", "access_token_seconds = 1").serve(&["--port", &port]);
    assert!(works(&server, &first) && works(&server, &revoked));
    client.post(
        &server,
        "/revoke",
        &[("client_id", &client.id), ("token", revoked["refresh_token"].as_str().unwrap())],
        &[],
    );
    assert!(!works(&server, &revoked) && client.refresh(&server, &revoked)["error"] == "invalid_grant");
    let [second, twin] = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| client.refresh(&server, &first))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(second, twin, "refreshes at the same moment are no replay");
    eventually("the access token expires", || !works(&server, &second));
    let third = client.refresh(&server, &second);
    assert_has(client.refresh(&server, &first)["error_description"].as_str().unwrap(), "used before");
    assert!(!works(&server, &first) && client.refresh(&server, &third)["error"] == "invalid_grant");
    assert_has(&project.ok(&["audit", "--outcome", "refused"]), "oauth replay");
}
