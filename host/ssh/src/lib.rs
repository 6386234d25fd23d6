//! The algorithms and the login for a BMC's SSH service, which the operator and `davit console` share.

use russh::{
    MethodKind, Preferred,
    client::{AuthResult, Config, GexParams, Handle, Handler, KeyboardInteractiveAuthResponse as Reply},
    kex,
};

/// Key exchanges that russh does not offer by default. Some BMCs have nothing newer.
const OLDER_KEY_EXCHANGES: [kex::Name; 3] = [kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521];

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("the BMC offers no login by password")]
    NoMethod,
    #[error("the BMC refused the password of {0:?}")]
    Refused(String),
    #[error("the BMC asks for more than the password: {0:?}")]
    Prompt(String),
    #[error(transparent)]
    Connection(#[from] russh::Error),
}

pub fn config() -> Config {
    Config {
        preferred: Preferred {
            kex: [&Preferred::DEFAULT.kex[..], &OLDER_KEY_EXCHANGES].concat().into(),
            ..Preferred::DEFAULT
        },
        // The smallest group is OpenSSH's minimum, and the preferred one is small enough for a BMC's processor.
        gex: GexParams::new(2048, 3072, 8192).expect("the sizes are in order"),
        nodelay: true,
        ..Config::default()
    }
}

/// Logs in with the password. Only the methods that the BMC offers are tried, because a BMC locks the account after a
/// few failures.
pub async fn log_in(connection: &mut Handle<impl Handler>, user: &str, password: &str) -> Result<(), LoginError> {
    let AuthResult::Failure { remaining_methods: offered, .. } = connection.authenticate_none(user).await? else {
        return Ok(());
    };
    let takes_password = offered.contains(&MethodKind::Password);
    let takes_answers = offered.contains(&MethodKind::KeyboardInteractive);
    if !takes_password && !takes_answers {
        return Err(LoginError::NoMethod);
    }
    let is_logged_in = (takes_password && connection.authenticate_password(user, password).await?.success())
        || (takes_answers && answer_prompts(connection, user, password).await?);
    is_logged_in.then_some(()).ok_or_else(|| LoginError::Refused(user.into()))
}

/// Logs in by keyboard-interactive authentication. The password answers only the first hidden prompt, because a later
/// one may ask for a new password.
async fn answer_prompts(connection: &mut Handle<impl Handler>, user: &str, password: &str) -> Result<bool, LoginError> {
    let mut password = Some(password.to_owned());
    let mut reply = connection.authenticate_keyboard_interactive_start(user, None).await?;
    while let Reply::InfoRequest { prompts, .. } = reply {
        let mut answers = Vec::new();
        for prompt in prompts {
            answers.push(password.take_if(|_| !prompt.echo).ok_or(LoginError::Prompt(prompt.prompt))?);
        }
        reply = connection.authenticate_keyboard_interactive_respond(answers).await?;
    }
    Ok(matches!(reply, Reply::Success))
}
