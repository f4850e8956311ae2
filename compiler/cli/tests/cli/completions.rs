//! `dda completions`

use crate::Folder;

#[test]
fn bash_completes_commands_and_values() {
    let complete = |words: &str| {
        let setting = format!("COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))");
        let call = r#"_dda dda "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        Folder::new().out(&format!("source <(dda completions bash); {setting}; {call}"))
    };
    assert_eq!(complete("dda ver"), "verify");
    assert_eq!(complete("dda run --target cu"), "cuda");
    assert_eq!(complete("dda explain back-"), "back-outside back-repeated");
}
