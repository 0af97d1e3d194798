from searcharena.corpus.known_ids import KnownIds


def test_each_of_many_ids_keeps_the_digest_that_it_first_came_with():
    known, digests = KnownIds(), {f"d{n}": n.to_bytes(16) for n in range(50_000)}
    assert {known.earlier_digest(doc_id, digest) for doc_id, digest in digests.items()} == {None}
    for _ in range(2):
        assert {doc_id: known.earlier_digest(doc_id, b"x" * 16) for doc_id in digests} == digests
