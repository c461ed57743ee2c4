fn main() {
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-env-changed=GFXTRIAGE_LIVE_SQL");
    // `DATABASE_URL` is a setting of the product. Queries are checked against the committed
    // metadata, whatever it names, unless scripts/sqlx-metadata is writing that metadata.
    let offline = std::env::var_os("GFXTRIAGE_LIVE_SQL").is_none();
    println!("cargo::rustc-env=SQLX_OFFLINE={offline}");
}
