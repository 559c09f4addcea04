/* osmctl decode: captures and hexadecimal, field by field. */
#include <errno.h>
#include <json-glib/json-glib.h>
#include <pcap/pcap.h>
#include <stdio.h>
#include <string.h>

#include "complib/error.h"
#include "complib/print.h"
#include "complib/text.h"
#include "opensm/capture/capture.h"
#include "opensm/ctl/parts.h"

enum { MAX_MIB = 16, MAX_HEADERS = 4 };

struct decoder {
	bool json;
	const struct ib_layout *as; /* NULL for whole MADs. */
	unsigned count;
};

/* JSON's numbers lose bits past 53, so wider fields go as text. */
static void add_field(JsonBuilder *json, const struct ib_wire_field *field,
		      const uint8_t *wire)
{
	json_builder_set_member_name(json, field->name);
	if (field->format > IB_FORMAT_HEX || field->width > 32) {
		g_autofree char *text = ib_field_text(field, wire);

		json_builder_add_string_value(json, text);
		return;
	}
	if (field->count > 1)
		json_builder_begin_array(json);
	for (unsigned i = 0; i < field->count; i++)
		json_builder_add_int_value(
			json, (int64_t)ib_field_get(field, wire, i));
	if (field->count > 1)
		json_builder_end_array(json);
}

static void print_json(const uint8_t *bytes, const struct ib_part *parts,
		       unsigned count, const char *time)
{
	g_autoptr(JsonBuilder) json = json_builder_new();
	g_autoptr(JsonNode) root = NULL;
	g_autofree char *line = NULL;

	json_builder_begin_object(json);
	if (time)
		json_builder_add_string_value(
			json_builder_set_member_name(json, "time"), time);
	for (const struct ib_part *part = parts; part < parts + count; part++) {
		json_builder_begin_object(
			json_builder_set_member_name(json, part->layout->name));
		for (size_t i = 0; i < part->layout->n_fields; i++)
			add_field(json, &part->layout->fields[i],
				  bytes + part->offset);
		json_builder_end_object(json);
	}
	root = json_builder_get_root(json_builder_end_object(json));
	line = json_to_string(root, FALSE);
	puts(line);
}

static void print_parts(struct decoder *d, const uint8_t *bytes,
			const struct ib_part *parts, unsigned count,
			const char *time)
{
	d->count++;
	if (d->json) {
		print_json(bytes, parts, count, time);
		return;
	}
	printf("%s== %u%s%s\n", d->count > 1 ? "\n" : "", d->count,
	       time ? " at " : "", time ? time : "");
	for (unsigned i = 0; i < count; i++) {
		g_autofree char *text = ib_layout_text(parts[i].layout,
						       bytes + parts[i].offset);

		printf("%s", text);
	}
}

static bool print_packet(struct decoder *d, const struct pcap_pkthdr *header,
			 const uint8_t *record)
{
	const uint8_t *packet = record + sizeof(struct osm_erf_header);
	long size = (long)header->caplen - (packet - record);
	struct ib_part parts[MAX_HEADERS + IB_MOST_PARTS] = {
		{ ib_lrh_layout() }
	};
	g_autoptr(GDateTime) second =
		g_date_time_new_from_unix_utc(header->ts.tv_sec);
	g_autoptr(GDateTime) when =
		second ? g_date_time_add(second, header->ts.tv_usec) : NULL;
	g_autofree char *time = when ? g_date_time_format_iso8601(when) : NULL;
	unsigned count = 1, at = IB_LRH_SIZE, inner;

	if (size < IB_LRH_SIZE ||
	    record[offsetof(struct osm_erf_header, type)] !=
		    OSM_ERF_INFINIBAND ||
	    IB_GET(packet, lrh, next_header) < IB_LRH_NEXT_BTH)
		return false;
	if (IB_GET(packet, lrh, next_header) == IB_LRH_NEXT_GRH) {
		parts[count++] = (struct ib_part){ ib_grh_layout(), at };
		at += IB_GRH_SIZE;
	}
	if (size < at + IB_BTH_SIZE + IB_DETH_SIZE + IB_MAD_SIZE ||
	    IB_GET(packet + at, bth, opcode) != IB_OPCODE_UD_SEND)
		return false;
	parts[count++] = (struct ib_part){ ib_bth_layout(), at };
	parts[count++] = (struct ib_part){ ib_deth_layout(), at + IB_BTH_SIZE };
	at += IB_BTH_SIZE + IB_DETH_SIZE;
	for (inner = ib_mad_dissect(packet + at, parts + count); inner--;)
		parts[count++].offset += at;
	print_parts(d, packet, parts, count, time);
	return true;
}

static bool decode_capture(struct decoder *d, const char *path, pcap_t *capture,
			   GError **error)
{
	struct pcap_pkthdr *header;
	const u_char *packet;
	int status;

	if (pcap_datalink(capture) != DLT_ERF || d->as)
		return osm_fail(
			error, EINVAL, "%s: %s", path,
			d->as ? "--as is for hexadecimal, not for a capture"
			      : "a capture, but not of InfiniBand packets");
	while ((status = pcap_next_ex(capture, &header, &packet)) == 1)
		if (!print_packet(d, header, packet))
			return osm_fail(error, EINVAL,
					"%s: packet %u is not a whole MAD",
					path, d->count + 1);
	return status == PCAP_ERROR_BREAK ||
	       osm_fail(error, EINVAL,
			"%s: packet %u is cut short or garbled: %s", path,
			d->count + 1, pcap_geterr(capture));
}

/* Words of whole bytes, with or without 0x, and with # for comments. */
static bool read_hex(char *text, const char *name, GByteArray *bytes,
		     GError **error)
{
	for (unsigned number = 1; text; number++) {
		char *line = strsep(&text, "\n"), *word, *rest;

		line[strcspn(line, "#")] = '\0';
		for (; (word = strtok_r(line, " \t,:-", &rest)); line = NULL) {
			const char *at = g_ascii_strncasecmp(word, "0x", 2)
						 ? word
						 : word + 2;

			for (uint8_t byte;
			     g_ascii_isxdigit(at[0]) && g_ascii_isxdigit(at[1]);
			     at += 2) {
				byte = g_ascii_xdigit_value(at[0]) << 4 |
				       g_ascii_xdigit_value(at[1]);
				g_byte_array_append(bytes, &byte, 1);
			}
			if (*at)
				return osm_fail(
					error, EINVAL,
					"%s:%u: expected pairs of hexadecimal digits, not '%.40s'",
					name, number, word);
		}
	}
	return true;
}

static bool decode_hex(struct decoder *d, char *text, const char *name,
		       GError **error)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	size_t size = d->as ? d->as->size : IB_MAD_SIZE;

	if (!read_hex(text, name, bytes, error))
		return false;
	if (!bytes->len || bytes->len % size)
		return osm_fail(
			error, EINVAL, "%s: %u byte%s, but a %s has %zu.%s",
			name, bytes->len, bytes->len == 1 ? "" : "s",
			d->as ? d->as->name : "MAD", size,
			d->as ? ""
			      : " To read one attribute, name it with --as.");
	for (const uint8_t *at = bytes->data; at < bytes->data + bytes->len;
	     at += size) {
		struct ib_part parts[IB_MOST_PARTS] = { { d->as } };

		print_parts(d, at, parts, d->as ? 1 : ib_mad_dissect(at, parts),
			    NULL);
	}
	return true;
}

/* The first byte tells the two apart: a pcap file never starts with a digit. */
static bool decode_file(struct decoder *d, const char *path, GError **error)
{
	char why[PCAP_ERRBUF_SIZE];
	FILE *file = fopen(path, "re");
	g_autofree char *text = NULL;
	pcap_t *capture;
	int first;
	bool good;

	if (!file)
		return osm_fail(error, errno, "%s: %s", path,
				g_strerror(errno));
	first = ungetc(getc(file), file);
	if (first != 0xd4 && first != 0xa1 && first != 0x4d) {
		text = osm_text_read_stream(file, path, MAX_MIB, error);
		(void)fclose(file);
		return text && decode_hex(d, text, path, error);
	}
	capture = pcap_fopen_offline(file, why);
	if (!capture) {
		(void)fclose(file);
		return osm_fail(error, EINVAL,
				"%s: neither a pcap file nor hexadecimal: %s",
				path, why);
	}
	good = decode_capture(d, path, capture, error);
	pcap_close(capture);
	return good;
}

static bool refuse_layout(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; ib_layout_at(i); i++)
		g_string_append_printf(names, " %s", ib_layout_at(i)->name);
	return osm_fail(error, EINVAL, "no layout is called '%s'. There are:%s",
			name, names->str);
}

bool osm_decode(const struct osm_ctl_flags *flags, char **words, GError **error)
{
	struct decoder d = { .json = flags->json };
	g_autofree char *joined = g_strjoinv(" ", words);

	if (flags->layout && !(d.as = ib_layout_by_name(flags->layout)))
		return refuse_layout(flags->layout, error);
	if (!*words || g_str_equal(*words, "-"))
		return decode_file(&d, "/dev/stdin", error);
	if (!words[1] &&
	    (g_file_test(*words, G_FILE_TEST_EXISTS) || strpbrk(*words, "./")))
		return decode_file(&d, *words, error);
	return decode_hex(&d, joined, "the arguments", error);
}
