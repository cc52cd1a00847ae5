"""Throwaway certificate authorities, complete enough for strict X.509 verification."""

import datetime
import ipaddress
import secrets
import ssl
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID


class KeyPair(NamedTuple):
    cert: Path
    key: Path


class Authority:
    """A CA whose certificate is at `cert`, and which writes what it issues beside it."""

    def __init__(self, folder: Path, name: str = "ca"):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self._name = _subject(f"{name}-{secrets.token_hex(4)}")
        self.cert = self._sign(name, self._name, self._key, []).cert

    def serving(self, *dns_names: str) -> KeyPair:
        """A server certificate for localhost, 127.0.0.1 and any other names."""
        names = [*map(x509.DNSName, ("localhost", *dns_names)), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        return self._issue("serving", _subject("localhost"), [usage, x509.SubjectAlternativeName(names)])

    def client(self, user: str, *groups: str) -> KeyPair:
        """A client certificate, which Kubernetes reads as this user in these groups."""
        return self._issue(
            "client", _subject(user, *groups), [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])]
        )

    def trust(self) -> ssl.SSLContext:
        """A client context that trusts only this CA: httpx's `verify`."""
        context = ssl.create_default_context(cafile=self.cert)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def _issue(self, role: str, subject: x509.Name, extensions: list) -> KeyPair:
        return self._sign(
            f"{role}-{secrets.token_hex(4)}", subject, ec.generate_private_key(ec.SECP256R1()), extensions
        )

    def _sign(self, stem: str, subject: x509.Name, key, extensions: list) -> KeyPair:
        is_ca, now = key is self._key, datetime.datetime.now(datetime.UTC)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=is_ca,
            crl_sign=is_ca,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        builder = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(hours=1))
            .not_valid_after(now + datetime.timedelta(days=7))
            .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        pair, pem = KeyPair(self._folder / f"{stem}.crt", self._folder / f"{stem}.key"), serialization.Encoding.PEM
        pair.cert.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(pem))
        pair.key.write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
        )
        return pair


def _subject(common_name: str, *organizations: str) -> x509.Name:
    attributes = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, name) for name in organizations]
    return x509.Name([*attributes, x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
