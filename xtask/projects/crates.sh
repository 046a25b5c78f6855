# sources:
# SQLite and ring, compiled by their build scripts through the cc crate.
configure() {
    cargo init --lib --vcs none --name user
    cargo add libsqlite3-sys@=0.41.0 --features bundled
    cargo add ring@=0.17.14
    cat > src/lib.rs <<'END'
#[test]
fn sqlite_computes() {
    use libsqlite3_sys::*;
    use std::ptr::null_mut;
    let query = c"with recursive n(i) as (select 1 union select i + 1 from n where i < 1000) select sum(i) from n";
    let (mut database, mut statement) = (null_mut(), null_mut());
    unsafe {
        sqlite3_open(c":memory:".as_ptr(), &mut database);
        sqlite3_prepare_v2(database, query.as_ptr(), -1, &mut statement, null_mut());
        assert_eq!((sqlite3_step(statement), sqlite3_column_int(statement, 0)), (SQLITE_ROW, 500500));
    }
}

#[test]
fn ring_hashes_seals_and_signs() {
    use ring::{aead::*, digest, rand::SystemRandom, signature::*};
    assert_eq!(digest::digest(&digest::SHA256, b"abc").as_ref()[..4], [0xba, 0x78, 0x16, 0xbf]);
    for algorithm in [&AES_256_GCM, &CHACHA20_POLY1305] {
        let key = LessSafeKey::new(UnboundKey::new(algorithm, &[7; 32]).unwrap());
        let (nonce, mut text) = (|| Nonce::assume_unique_for_key([1; 12]), vec![42; 5000]);
        key.seal_in_place_append_tag(nonce(), Aad::empty(), &mut text).unwrap();
        assert_eq!(key.open_in_place(nonce(), Aad::empty(), &mut text).unwrap(), [42; 5000]);
    }
    let pair = Ed25519KeyPair::from_seed_unchecked(&[9; 32]).unwrap();
    UnparsedPublicKey::new(&ED25519, pair.public_key()).verify(b"text", pair.sign(b"text").as_ref()).unwrap();
    let random = SystemRandom::new();
    for (signing, checking) in [
        (&ECDSA_P256_SHA256_FIXED_SIGNING, &ECDSA_P256_SHA256_FIXED),
        (&ECDSA_P384_SHA384_FIXED_SIGNING, &ECDSA_P384_SHA384_FIXED),
    ] {
        let document = EcdsaKeyPair::generate_pkcs8(signing, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(signing, document.as_ref(), &random).unwrap();
        let signature = pair.sign(&random, b"text").unwrap();
        UnparsedPublicKey::new(checking, pair.public_key()).verify(b"text", signature.as_ref()).unwrap();
    }
}
END
}
build() { cargo test --release --no-run -j"$JOBS"; }
check() { cargo test --release --offline; }
findings() { :; }
failures() { grep '^test .* FAILED'; }
