//! A run's certificates. Its processes share one identity, signed by an authority that signs nothing else,
//! so a peer is admitted exactly if it was given this set.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use polyome_mae::{Error, Result};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use serde::{Deserialize, Serialize};
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

/// The name in every certificate, so that one set works at any address.
const NAME: &str = "polyome";
/// As in a Kubernetes TLS Secret.
const FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

/// In PEM.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    authority: String,
    certificate: String,
    key: String,
}

impl Credentials {
    /// The authority's key is dropped, so no further certificate can be made for this set.
    pub fn generate() -> Self {
        let generate = || -> std::result::Result<Self, rcgen::Error> {
            let mut authority = CertificateParams::default();
            authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            authority.distinguished_name.push(DnType::CommonName, "Polyome run authority");
            let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

            let mut member = CertificateParams::new([NAME.into()])?;
            let key = KeyPair::generate()?;
            member.distinguished_name.push(DnType::CommonName, NAME);
            member.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
            let certificate = member.signed_by(&key, &authority)?.pem();
            Ok(Self { authority: authority.pem(), certificate, key: key.serialize_pem() })
        };
        generate().expect("the parameters are fixed and valid")
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let refuse = |path: &Path, problem: String| {
            Error::Input(format!("{}: {problem}. Make a set with `polyome credentials`", path.display()))
        };
        let [authority, certificate, key] = FILES
            .map(|name| folder.join(name))
            .map(|path| fs::read_to_string(&path).map_err(|error| refuse(&path, error.to_string())));
        let credentials = Self { authority: authority?, certificate: certificate?, key: key? };
        let usable = tonic::transport::Server::builder().tls_config(credentials.server());
        usable.map(|_| credentials).map_err(|error| refuse(folder, crate::link::root_cause(&error)))
    }

    /// Only the owner can read the files, and none is overwritten.
    pub fn write(&self, folder: &Path) -> Result<()> {
        if let Some(name) = FILES.iter().find(|name| folder.join(name).exists()) {
            return Err(Error::Input(format!("{} exists. Choose another --out", folder.join(name).display())));
        }
        fs::create_dir_all(folder).map_err(Error::storage(folder))?;
        for (name, text) in FILES.iter().zip([&self.authority, &self.certificate, &self.key]) {
            let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(folder.join(name));
            file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(Error::storage(&folder.join(name)))?;
        }
        Ok(())
    }

    /// The public part, which tells one set from another.
    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    pub(crate) fn server(&self) -> ServerTlsConfig {
        ServerTlsConfig::new().identity(self.identity()).client_ca_root(Certificate::from_pem(&self.authority))
    }

    pub(crate) fn client(&self) -> ClientTlsConfig {
        ClientTlsConfig::new()
            .domain_name(NAME)
            .identity(self.identity())
            .ca_certificate(Certificate::from_pem(&self.authority))
    }

    fn identity(&self) -> Identity {
        Identity::from_pem(&self.certificate, &self.key)
    }
}
