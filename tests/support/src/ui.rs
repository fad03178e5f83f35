//! A running Control Center, and a person who has opened its login link.

use crate::Scratch;
use crate::http::{Answer, Served};

pub struct Ui {
    pub server: Served,
    /// The path of the link that was used.
    pub login: String,
    /// Where the project's pages are, with both slashes.
    pub folder: String,
    pub cookie: String,
}

fn quoted_after<'a>(page: &'a str, start: &str) -> &'a str {
    page.split_once(start).unwrap_or_else(|| panic!("no {start} in {page}")).1.split('"').next().unwrap()
}

/// The value of the first field of that name.
pub fn field<'a>(page: &'a str, name: &str) -> &'a str {
    quoted_after(page, &format!("name=\"{name}\" value=\""))
}

impl Ui {
    pub fn get(&self, page: &str) -> Answer {
        self.server.send("GET", &format!("{}{page}", self.folder), &[("cookie", &self.cookie)], "")
    }

    pub fn post(&self, action: &str, fields: &[(&str, &str)]) -> Answer {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(fields).append_pair("token", field(&self.get("permissions").body, "token"));
        let headers = [("cookie", self.cookie.as_str()), ("origin", &self.server.origin)];
        self.server.send("POST", &format!("{}{action}", self.folder), &headers, &form.finish())
    }
}

impl Scratch {
    pub fn ui(&self) -> Ui {
        let server = Served::start(&mut self.htx_command(&["ui", "--no-open"]));
        let login = server.greeting.split_once(&server.origin).unwrap().1.trim().to_owned();
        let welcome = server.get(&login);
        let folder = quoted_after(&welcome.body, "url=").trim_end_matches("service").to_owned();
        Ui { cookie: welcome.header("set-cookie").split(';').next().unwrap().to_owned(), server, login, folder }
    }
}
