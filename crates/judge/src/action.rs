//! Tells links that act from links that lead somewhere, for a crawl that is logged in.

use std::fmt;

use url::Url;

const LOG_OUT: &str = "logout logoff signout signoff abmelden ausloggen deconnexion déconnexion \
    sedeconnecter sedéconnecter cerrarsesion cerrarsesión desconectar sair disconnetti uitloggen wyloguj выйти выход \
    ログアウト 退出登录 登出 로그아웃";
const DELETE: &str = "delete del remove destroy trash purge erase unsubscribe deactivate revoke löschen supprimer \
    eliminar borrar excluir elimina verwijderen usuń удалить 削除 删除 삭제";
const EDIT: &str = "edit revert rollback undo approve unapprove publish unpublish bearbeiten modifier editar";
/// What else a link changes. As a path's segment these are as often nouns, so they count only as a parameter's value.
const CHANGE: &str = "add addtocart save update submit vote like follow unfollow subscribe watch unwatch move rename \
    restore reset cancel ban block lock unlock activate enable disable markread";
/// The names of parameters whose value says what to do.
const COMMANDS: &str = "action do op cmd act mode task method veaction";
/// How the names of parameters end that prove an action to be the user's own.
const TOKENS: &str = "nonce csrf csrftoken xsrf xsrftoken sectok sesskey authenticitytoken formkey actiontoken \
    securitytoken logouthash csrfkey csrfmiddlewaretoken atltoken";
/// The words that may go with a verb in an action's name, as in `delete_account` and "Edit this page".
const OBJECTS: &str = "this my me the all now here it from of user account profile page post comment item entry file \
    message record source section session cart list topic thread reply article photo image permanently confirm \
    everywhere wp ajax do action php asp aspx jsp cgi html htm";
/// The folders of pages about things, where a verb is a subject: `/docs/git/remove`, `/wiki/Delete`.
const SUBJECT_FOLDERS: &str = "docs doc documentation manual reference help faq man commands";
/// The same where only the next segment is the subject, and one after it may act on that: `/tags/rust/delete`.
const NAME_FOLDERS: &str = "wiki tag tags category glossary dictionary";
/// The names of parameters that say how to show a page, and name no item.
const VIEW_NAMES: &str = "lang hl locale language tab highlight";

/// What a link would do. Crawls store it, so a new variant goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Action {
    /// End the session.
    LogOut,
    /// Delete something.
    Delete,
    /// Change something, or open it for editing.
    Edit,
    /// It carries a token that only actions need.
    Token,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LogOut => "would log out",
            Self::Delete => "would delete something",
            Self::Edit => "would edit something",
            Self::Token => "carries an action's token",
        })
    }
}

/// What following a link would do in its user's name, by its URL and its `texts`.
///
/// A verb counts only where it is the whole of a name, apart from words such as "this" and "account". So
/// `/posts/7/delete` and "Log out" are actions, and `/blog/how-to-log-out-safely` is not.
pub fn action(url: &Url, texts: &[String]) -> Option<Action> {
    let in_query = || url.query_pairs().find_map(|(name, value)| in_parameter(&name, &value));
    let names = url.path_segments()?.filter(|it| !it.is_empty());
    let names: Vec<_> =
        names.map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy()).collect();
    let has_item = has_number(url) || url.query_pairs().any(|(name, _)| !is_in(VIEW_NAMES, &name));
    let is_folder = |list, name: &str| is_in(list, &name.to_lowercase());
    let is_about_things = names.iter().any(|name| is_folder(SUBJECT_FOLDERS, name))
        || names.iter().rev().take(2).any(|name| is_folder(NAME_FOLDERS, name));
    let in_segment = |at: usize| {
        let name = names[at].rsplit(':').next()?;
        let action = named_by(name)?;
        let is_in_text = texts.iter().any(|text| in_text(text) == Some(action));
        let (before, after) = (at.checked_sub(1).map(|it| &names[it]), names.get(at + 1));
        let acts = if is_about_things {
            // There a verb alone is a subject, but not with an item or in a special page's name.
            (has_number(url) && (after.is_some() || !before.is_some_and(|it| is_folder("commands", it))))
                || (has_item && url.query().is_some())
                || names[at].contains(':')
                || (is_in_text && after.is_some())
                || (action == Action::LogOut && (is_in_text || texts.iter().all(|it| words(it).is_empty())))
        } else {
            // "del" abbreviates much else, where the path has no room for an item.
            is_in_text || has_item || at > 1 || after.is_some() || !name.eq_ignore_ascii_case("del")
        };
        acts.then_some(action)
    };
    let by_text = || {
        let action = texts.iter().find_map(|text| in_text(text));
        action.or_else(|| deletes_item(url, texts).then_some(Action::Delete)).filter(|action| {
            let is_in_path = names.iter().any(|name| named_by(name).is_some());
            !is_about_things || *action == Action::LogOut || (has_item && !is_in_path)
        })
    };
    in_query().or_else(|| (0..names.len()).find_map(in_segment)).or_else(by_text)
}

/// Whether the URL has an item's number, and both it and the text have a verb that deletes with one word of any kind,
/// as in "Delete invoice" for `/delete_invoice/7`.
fn deletes_item(url: &Url, texts: &[String]) -> bool {
    let deletes = |name: &str| {
        let mut words = words(name);
        words.retain(|word| !is_in(OBJECTS, word));
        matches!(&words[..], [verb, _] if is_in(DELETE, verb))
    };
    (has_number(url) || url.query_pairs().any(|(_, value)| value.parse::<u64>().is_ok()))
        && url.path().split('/').any(deletes)
        && texts.iter().any(|text| deletes(text))
}

fn has_number(url: &Url) -> bool {
    url.path().split('/').any(|segment| segment.parse::<u64>().is_ok())
}

fn in_parameter(name: &str, value: &str) -> Option<Action> {
    let plain = words(name).concat();
    if name == "_token" || TOKENS.split_whitespace().any(|token| plain.ends_with(token)) {
        return Some(Action::Token);
    }
    if is_in(COMMANDS, &plain) {
        let words = words(value);
        let changes = || words.first().is_some_and(|word| is_in(CHANGE, word)).then_some(Action::Edit);
        return named_by(value).or_else(|| words.iter().find_map(|word| verb(word))).or_else(changes);
    }
    // A route or a page's name may stand in a parameter, but a search for a word is no action.
    let is_route = is_in("route r page p view module controller title", &plain);
    let route = || {
        named_by(value.rsplit(['/', ':']).next()?).filter(|it| *it == Action::LogOut || value.contains('/'))
    };
    named_by(name).or((plain == "addtocart").then_some(Action::Edit)).or_else(|| is_route.then(route)?)
}

fn in_text(text: &str) -> Option<Action> {
    // "Log out (alice)", "Log out alice"
    let words = words(text);
    let logs_out =
        words.len() <= 3 && words.first_chunk::<2>().is_some_and(|two| is_in(LOG_OUT, &two.concat()));
    named_by(text.split(['(', '[']).find(|part| !part.trim().is_empty())?)
        .or((logs_out && words.last().is_some_and(|last| !last.ends_with("ly"))).then_some(Action::LogOut))
}

/// The action, if the name is a verb and otherwise only objects and numbers.
fn named_by(name: &str) -> Option<Action> {
    // After an article it is a noun.
    let mut words = Some(words(name)).filter(|words| words.first().is_some_and(|word| word != "the"))?;
    words.retain(|word| !is_in(OBJECTS, word) && !word.bytes().all(|byte| byte.is_ascii_digit()));
    verb(words.concat().trim_end_matches(|letter: char| letter.is_ascii_digit()))
}

fn verb(word: &str) -> Option<Action> {
    let verbs = [(LOG_OUT, Action::LogOut), (DELETE, Action::Delete), (EDIT, Action::Edit)];
    verbs.into_iter().find(|(list, _)| is_in(list, word)).map(|(_, action)| action)
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

/// The lower-case words of a text or of a name in any style, such as `UserLogout` and `delete_item`.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in text.chars().zip(" ".chars().chain(text.chars())) {
        if letter.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    spaced
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .map(String::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(target: &str, text: &str) -> Option<Action> {
        action(&format!("http://a.test{target}").parse().unwrap(), &[text.to_owned()])
    }

    #[test]
    fn actions_are_told_by_their_url() {
        let log_out = "/logout /users/sign_out /Account/LogOff /logout.php?x=1 /ucp.php?mode=logout /?logout \
            /wiki/Special:UserLogout /index.php?title=Special:UserLogout /index.php?route=account/logout /log-out/ \
            /docs/logout /cerrar-sesion /index.php?action=logout2";
        let delete = "/posts/7/delete /delete/7 /delete_account /item.php?delete=7 /a?action=delete_post /docs/7/delete \
            /tags/rust/delete /wiki/Main/delete /posts/del/7 /posts/abc/del /help/7/notes/delete /docs/delete?id=a";
        let edit =
            "/doku.php?id=start&do=edit /node/3/edit /w?action=rollback /?add-to-cart=5 /a?action=vote";
        let token = "/a?_wpnonce=1a2b /a?csrf_token=x /a?sesskey=1 /a?authenticity_token=1 /a?_token=x";
        let lists = [
            (log_out, Action::LogOut),
            (delete, Action::Delete),
            (edit, Action::Edit),
            (token, Action::Token),
        ];
        for (targets, action) in lists {
            targets
                .split_whitespace()
                .for_each(|target| assert_eq!(of(target, ""), Some(action), "{target}"));
        }
    }

    #[test]
    fn actions_are_told_by_their_text() {
        for text in [
            "Log out",
            "SIGN OUT",
            "Logout (alice)",
            "Log out alice",
            "Abmelden",
            "Delete my account",
            "[edit]",
        ] {
            assert!(of("/x?k=1", text).is_some(), "{text}");
        }
        for (target, text) in [
            ("/deleteProduct.php?id=4", "Delete product"),
            ("/7/remove-member/3", "Remove member"),
            ("/help/ticket/delete/abc", "Delete"),
            ("/help/ticket?id=7", "Delete"),
            ("/posts/abc/del", "Delete"),
        ] {
            assert_eq!(of(target, text), Some(Action::Delete), "{target}");
        }
    }

    #[test]
    fn articles_that_have_such_words_are_no_actions() {
        for (target, text) in [
            ("/blog/how-to-log-out-safely", "How to log out safely"),
            ("/news/delete-facebook-movement", "Delete Facebook, they say"),
            ("/editorial/credits", "Editor's note"),
            ("/docs/commands/remove", "remove"),
            ("/docs/2/commands/remove", "remove"),
            ("/docs/commands/delete?lang=en", "delete"),
            ("/states/del", "Delaware"),
            ("/films/the-purge", "The Purge"),
            ("/wiki/Delete", "Delete"),
            ("/tags/delete/", "delete"),
            ("/tips/remove-rust", "Remove rust"),
            ("/search?q=logout", "Search"),
            ("/w?title=Edit_distance&action=history", "History"),
            ("/list?page=2&pageToken=abc", "Next"),
            ("/", ""),
        ] {
            assert_eq!(of(target, text), None, "{target}");
        }
    }
}
