//! The names of users and groups, from `/etc/passwd` and `/etc/group`.
//!
//! A static binary cannot load the name service's modules, so those files are all that it knows.

use std::sync::OnceLock;

pub struct Account {
    pub name: Vec<u8>,
    pub id: u32,
    /// What follows the id: a user's group, comment, home and shell, or a group's members.
    rest: Vec<u8>,
}

impl Account {
    pub fn primary_group(&self) -> Option<u32> {
        str::from_utf8(self.rest.split(|&byte| byte == b':').next()?).ok()?.parse().ok()
    }

    pub fn home(&self) -> Option<&[u8]> {
        self.rest.split(|&byte| byte == b':').nth(2)
    }

    pub fn has_member(&self, user: &[u8]) -> bool {
        self.rest.split(|&byte| byte == b',').any(|member| member == user)
    }
}

/// One of the two files, read when it is first needed.
pub struct Accounts {
    path: &'static str,
    read: OnceLock<Vec<Account>>,
}

impl Accounts {
    pub fn users() -> Self {
        Self { path: "/etc/passwd", read: OnceLock::new() }
    }

    pub fn groups() -> Self {
        Self { path: "/etc/group", read: OnceLock::new() }
    }

    pub fn all(&self) -> &[Account] {
        self.read.get_or_init(|| {
            let text = super::resources::accounts(self.path);
            text.split(|&byte| byte == b'\n').filter_map(parse).collect()
        })
    }

    pub fn named(&self, name: &[u8]) -> Option<&Account> {
        self.all().iter().find(|account| account.name == name)
    }

    pub fn name_of(&self, id: u32) -> Option<&[u8]> {
        self.all().iter().find(|account| account.id == id).map(|account| &account.name[..])
    }

    pub fn name_or_number(&self, id: u32) -> Vec<u8> {
        self.name_of(id).map_or_else(|| id.to_string().into(), Vec::from)
    }

    /// The id that a name or a number stands for.
    pub fn id_of(&self, word: &[u8]) -> Option<u32> {
        self.named(word).map(|account| account.id).or(str::from_utf8(word).ok()?.parse().ok())
    }
}

/// Whether the machine is set up to look for users or groups beyond those files.
pub fn has_name_service() -> bool {
    let text = std::fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
    let lines = text.lines().filter_map(|line| line.split('#').next()?.split_once(':'));
    lines
        .filter(|(database, _)| matches!(database.trim(), "passwd" | "group"))
        .flat_map(|(_, sources)| sources.split_whitespace())
        .filter(|source| !source.contains(['[', '=', ']']))
        .any(|source| !matches!(source, "files" | "compat" | "systemd"))
}

fn parse(line: &[u8]) -> Option<Account> {
    let mut fields = line.splitn(4, |&byte| byte == b':');
    let name = fields.next()?.to_vec();
    let id = str::from_utf8(fields.nth(1)?).ok()?.parse().ok()?;
    Some(Account { name, id, rest: fields.next()?.to_vec() })
}
